// SPDX-License-Identifier: GPL-2.0-or-later
#include "naming/symbol_source.h"

#include <unistd.h>

#include "symbols/debuginfod.h"

#define MAX_WARNINGS 20

void naming_context_free(struct naming_context *context)
{
	namer_free(&context->namer);
	array_free(&context->found);
}

static void pass_on_warnings(struct naming_context *context)
{
	array_for_each(warning, &context->namer.warnings) {
		if (context->nr_warnings++ < MAX_WARNINGS && !context->abandoned) {
			notice("%s", *warning);
			sink_add_note(context->sink, *warning);
		}
		free(*warning);
	}
	context->namer.warnings.count = 0;
}

bool symbol_source_take_job(struct symbol_source *source, struct frame_job job)
{
	array_push(&source->jobs, job);
	return source->jobs.count == source->jobs_done + 1;
}

static const char *kernel_function(const struct symbol_source *source, const struct frame_job *job)
{
	struct kernel_symbol symbol;

	return kallsyms_find(source->kallsyms, job->address, source->loaded_ns, source->owner,
			     &symbol) ?
		       symbol.name :
		       NULL;
}

static void find_names(struct symbol_source *source, const struct frame_job *job,
		       struct locations *found)
{
	found->count = 0;
	if (!source->kallsyms) {
		if (source->names && !source->has_changed)
			file_names_at_offset(source->names, job->address, found);
		return;
	}

	const char *function = kernel_function(source, job);

	if (function && source->names)
		file_names_in_kernel(source->names, job->address, function, found);
	if (function && !found->count)
		array_push(found, (struct location){ .name = function });
}

/* Its function's start stands in for the name that a frame lacks. */
static void find_start(struct symbol_source *source, const struct frame_job *job,
		       struct locations *found)
{
	if (source->dso.kind != DSO_FILE || !source->names || source->has_changed)
		return;

	u64 start = file_names_function_start(source->names, job->address);

	if (start)
		array_push(found, (struct location){ .start = start });
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct frame_job *)a)->address,
			   ((const struct frame_job *)b)->address);
}

static void write_names(struct naming_context *context, u32 frame)
{
	if (!context->abandoned)
		sink_name_frame(context->sink, frame, context->found.items, context->found.count);
}

static bool check_unchanged(struct symbol_source *source, struct naming_context *context)
{
	if (source->names && !source->has_changed &&
	    (!file_names_are_intact(source->names) ||
	     (source->binary && !binary_is_intact(source->binary)))) {
		source->has_changed = true;
		array_push(
			&context->namer.warnings,
			xasprintf(
				"%s or its debug file was overwritten during the recording, so names are missing",
				source->dso.path));
	}
	return !source->has_changed;
}

static void name_jobs(struct symbol_source *source, struct naming_context *context, size_t from)
{
	struct frame_job *first = source->jobs.items + from,
			 *end = source->jobs.items + source->jobs.count;
	bool was_unchanged = check_unchanged(source, context);

	if (first == end)
		return;
	/* Neighbours share a unit of DWARF, which then need not stay in memory. */
	if (source->names && file_names_has_dwarf(source->names))
		qsort(first, end - first, sizeof(*first), by_address);
	for (const struct frame_job *job = first; source->kallsyms && source->names && job < end;
	     job++) {
		if (file_names_place_kernel(source->names, job->address,
					    kernel_function(source, job)))
			break;
	}
	for (const struct frame_job *job = first; job < end; job++) {
		find_names(source, job, &context->found);
		source->lacks_names |= !context->found.count;
		if (!context->found.count)
			find_start(source, job, &context->found);
		if (context->found.count)
			write_names(context, job->frame);
	}
	if (source->binary && was_unchanged && !check_unchanged(source, context)) {
		source->lacks_names = true;
		context->found.count = 0;
		for (const struct frame_job *job = first; job < end; job++)
			write_names(context, job->frame);
	}
	source->jobs_done = source->jobs.count;
	pass_on_warnings(context);
}

static void open_names(struct symbol_source *source, struct naming_context *context)
{
	struct binary *binary = source->binary;

	if (source->names || (binary && !binary_load(binary)))
		return;
	source->names = binary ?
				file_names_create(&context->namer, &binary->dso, binary->contents,
						  binary->size, binary_first_report(binary)->pid) :
				file_names_create(&context->namer, &source->dso, NULL, 0, getpid());
}

void symbol_source_save_module_symbols(const struct symbol_source *source)
{
	if (source->kallsyms && *source->owner)
		kernel_function(source, &source->jobs.items[source->jobs_done]);
}

void symbol_source_name_quickly(struct symbol_source *source, struct naming_context *context)
{
	if (!source->binary || source->is_loaded)
		return;
	open_names(source, context);
	name_jobs(source, context, source->jobs_done);
}

void symbol_source_name_fully(struct symbol_source *source, struct naming_context *context)
{
	open_names(source, context);
	if (source->names && !source->is_loaded) {
		source->is_loaded = true;
		if (check_unchanged(source, context) && file_names_load(source->names)) {
			source->jobs_done = 0;
			source->lacks_names = false;
		}
	}
	name_jobs(source, context, source->jobs_done);
	pass_on_warnings(context);
	/* Otherwise better names may yet come for all of them. */
	if (source->is_loaded && !debuginfod_is_wanted())
		source->jobs.count = source->jobs_done = 0;
}

static char *hint_for(const struct symbol_source *source)
{
	if (source->kallsyms)
		return xstrdup("this code was gone before the kernel's symbols were read");
	if (!source->names)
		return xasprintf("%s; hrsample symbolize needs a copy of it",
				 binary_problem(source->binary));
	if (source->has_changed)
		return xstrdup(
			"it was overwritten during the recording; run hrsample symbolize --debug-dir DIR with a copy of the old one");
	return file_names_hint(source->names);
}

void symbol_source_write_hint(struct symbol_source *source, struct naming_context *context)
{
	if (!source->lacks_names || source->has_hint || context->abandoned)
		return;

	char *hint = hint_for(source);

	sink_hint_dso(context->sink, source->number, hint);
	source->has_hint = true;
	free(hint);
}

bool symbol_source_awaits_download(const struct symbol_source *source)
{
	return source->lacks_names && source->names && source->dso.build_id_size &&
	       debuginfod_is_wanted();
}

void symbol_source_release_binary(struct symbol_source *source)
{
	file_names_destroy(source->names);
	binary_destroy(source->binary);
	source->names = NULL;
	source->binary = NULL;
	source->owns_binary = false;
}

void symbol_source_finish(struct symbol_source *source, struct naming_context *context)
{
	if (!source->binary && !source->kallsyms) {
		open_names(source, context);
	} else if (!source->names) {
		/* A file whose mount was slow may have opened by now. */
		open_names(source, context);
		source->jobs_done = source->names ? 0 : source->jobs_done;
		symbol_source_name_fully(source, context);
	}
	/* The kernel has its names already, and its debug file is hundreds of megabytes. */
	if (source->dso.kind == DSO_FILE && source->names && debuginfod_is_wanted() &&
	    check_unchanged(source, context) && file_names_fetch(source->names)) {
		source->lacks_names = false;
		name_jobs(source, context, 0);
	}
	pass_on_warnings(context);
	source->has_hint = false;
	symbol_source_write_hint(source, context);
}

void symbol_source_destroy(struct symbol_source *source)
{
	file_names_destroy(source->names);
	if (source->owns_binary)
		binary_destroy(source->binary);
	array_free(&source->jobs);
	map_free(&source->frame_at);
	free(source->owner);
	free((char *)source->dso.path);
	free(source);
}
