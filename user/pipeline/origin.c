// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/origin.h"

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
			writer_add_note(context->writer, *warning);
		}
		free(*warning);
	}
	context->namer.warnings.count = 0;
}

bool origin_take_job(struct origin *origin, struct frame_job job)
{
	array_push(&origin->jobs, job);
	return origin->jobs.count == origin->jobs_done + 1;
}

static const char *kernel_function(const struct origin *origin, const struct frame_job *job)
{
	struct kernel_symbol symbol;

	return kallsyms_find(origin->kallsyms, job->address, origin->loaded_ns, origin->owner,
			     &symbol) ?
		       symbol.name :
		       NULL;
}

static void find_names(struct origin *origin, const struct frame_job *job, struct locations *found)
{
	found->count = 0;
	if (!origin->kallsyms) {
		if (origin->names && !origin->has_changed)
			file_names_at_offset(origin->names, job->address, found);
		return;
	}

	const char *function = kernel_function(origin, job);

	if (function && origin->names)
		file_names_in_kernel(origin->names, job->address, function, found);
	if (function && !found->count)
		array_push(found, (struct location){ .name = function });
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct frame_job *)a)->address,
			   ((const struct frame_job *)b)->address);
}

static void write_names(struct naming_context *context, u32 frame)
{
	if (!context->abandoned)
		writer_name_frame(context->writer, frame, context->found.items,
				  context->found.count);
}

static bool check_unchanged(struct origin *origin, struct naming_context *context)
{
	if (origin->names && !origin->has_changed &&
	    (!file_names_are_intact(origin->names) ||
	     (origin->binary && !binary_is_intact(origin->binary)))) {
		origin->has_changed = true;
		array_push(
			&context->namer.warnings,
			xasprintf(
				"%s or its debug file was overwritten during the recording, so names are missing",
				origin->module.path));
	}
	return !origin->has_changed;
}

static void name_jobs(struct origin *origin, struct naming_context *context, size_t from)
{
	struct frame_job *first = origin->jobs.items + from,
			 *end = origin->jobs.items + origin->jobs.count;
	bool was_unchanged = check_unchanged(origin, context);

	if (first == end)
		return;
	/* Neighbours share a unit of DWARF, which then need not stay in memory. */
	qsort(first, end - first, sizeof(*first), by_address);
	for (const struct frame_job *job = first; origin->kallsyms && origin->names && job < end;
	     job++) {
		if (file_names_place_kernel(origin->names, job->address,
					    kernel_function(origin, job)))
			break;
	}
	for (const struct frame_job *job = first; job < end; job++) {
		find_names(origin, job, &context->found);
		origin->lacks_names |= !context->found.count;
		if (context->found.count)
			write_names(context, job->frame);
	}
	if (origin->binary && was_unchanged && !check_unchanged(origin, context)) {
		origin->lacks_names = true;
		context->found.count = 0;
		for (const struct frame_job *job = first; job < end; job++)
			write_names(context, job->frame);
	}
	origin->jobs_done = origin->jobs.count;
	pass_on_warnings(context);
}

static void open_names(struct origin *origin, struct naming_context *context)
{
	struct binary *binary = origin->binary;

	if (origin->names || (binary && !binary_load(binary)))
		return;
	origin->names =
		binary ? file_names_create(&context->namer, &binary->module, binary->contents,
					   binary->size, binary_first_report(binary)->pid) :
			 file_names_create(&context->namer, &origin->module, NULL, 0, getpid());
}

void origin_save_module_symbols(const struct origin *origin)
{
	if (origin->kallsyms && *origin->owner)
		kernel_function(origin, &origin->jobs.items[origin->jobs_done]);
}

void origin_name_quickly(struct origin *origin, struct naming_context *context)
{
	if (!origin->binary || origin->is_loaded)
		return;
	open_names(origin, context);
	name_jobs(origin, context, origin->jobs_done);
}

void origin_name_fully(struct origin *origin, struct naming_context *context)
{
	open_names(origin, context);
	if (origin->names && !origin->is_loaded) {
		origin->is_loaded = true;
		if (check_unchanged(origin, context) && file_names_load(origin->names)) {
			origin->jobs_done = 0;
			origin->lacks_names = false;
		}
	}
	name_jobs(origin, context, origin->jobs_done);
	pass_on_warnings(context);
	/* Otherwise better names may yet come for all of them. */
	if (origin->is_loaded && !debuginfod_is_wanted())
		origin->jobs.count = origin->jobs_done = 0;
}

static char *hint_for(const struct origin *origin)
{
	if (origin->kallsyms)
		return xstrdup("this code was gone before the kernel's symbols were read");
	if (!origin->names)
		return xasprintf("%s; hrsample symbolize needs a copy of it",
				 binary_problem(origin->binary));
	if (origin->has_changed)
		return xstrdup(
			"it was overwritten during the recording; run hrsample symbolize --debug-dir DIR with a copy of the old one");
	return file_names_hint(origin->names);
}

void origin_write_hint(struct origin *origin, struct naming_context *context)
{
	if (!origin->lacks_names || origin->has_hint || context->abandoned)
		return;

	char *hint = hint_for(origin);

	writer_hint_module(context->writer, origin->number, hint);
	origin->has_hint = true;
	free(hint);
}

bool origin_awaits_download(const struct origin *origin)
{
	return origin->lacks_names && origin->names && origin->module.build_id_size &&
	       debuginfod_is_wanted();
}

void origin_release_binary(struct origin *origin)
{
	file_names_destroy(origin->names);
	binary_destroy(origin->binary);
	origin->names = NULL;
	origin->binary = NULL;
	origin->owns_binary = false;
}

void origin_finish(struct origin *origin, struct naming_context *context)
{
	if (!origin->binary && !origin->kallsyms) {
		open_names(origin, context);
	} else if (!origin->names) {
		/* A file whose mount was slow may have opened by now. */
		open_names(origin, context);
		origin->jobs_done = origin->names ? 0 : origin->jobs_done;
		origin_name_fully(origin, context);
	}
	/* The kernel has its names already, and its debug file is hundreds of megabytes. */
	if (origin->module.kind == MODULE_FILE && origin->names && debuginfod_is_wanted() &&
	    check_unchanged(origin, context) && file_names_fetch(origin->names)) {
		origin->lacks_names = false;
		name_jobs(origin, context, 0);
	}
	pass_on_warnings(context);
	origin->has_hint = false;
	origin_write_hint(origin, context);
}

void origin_destroy(struct origin *origin)
{
	file_names_destroy(origin->names);
	if (origin->owns_binary)
		binary_destroy(origin->binary);
	array_free(&origin->jobs);
	map_free(&origin->frame_at);
	free(origin->owner);
	free((char *)origin->module.path);
	free(origin);
}
