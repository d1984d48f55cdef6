// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/origin.h"

void naming_context_free(struct naming_context *context)
{
	array_free(&context->found);
}

bool origin_take_job(struct origin *origin, struct frame_job job)
{
	array_push(&origin->jobs, job);
	return origin->jobs.count == origin->jobs_done + 1;
}

static void name_job(struct origin *origin, struct naming_context *context,
		     const struct frame_job *job)
{
	struct locations *found = &context->found;
	struct kernel_symbol symbol;

	found->count = 0;
	if (origin->names)
		file_names_at(origin->names, job->address, found);
	else if (origin->kallsyms && kallsyms_find(origin->kallsyms, job->address, job->time_ns,
						   origin->owner, &symbol))
		array_push(found, (struct location){ .name = symbol.name });
	if (found->count && !context->abandoned)
		writer_name_frame(context->writer, job->frame, found->items, found->count);
	origin->lacks_names |= !found->count;
}

void origin_name_quickly(struct origin *origin, struct naming_context *context)
{
	if (!origin->binary)
		return;
	if (!origin->names && binary_load(origin->binary))
		origin->names = file_names_create(origin->binary->contents, origin->binary->size);
	origin_name_fully(origin, context);
}

void origin_name_fully(struct origin *origin, struct naming_context *context)
{
	while (origin->jobs_done < origin->jobs.count)
		name_job(origin, context, &origin->jobs.items[origin->jobs_done++]);
}

void origin_finish(struct origin *origin, struct naming_context *context)
{
	if (origin->lacks_names && origin->binary && !context->abandoned)
		writer_hint_module(context->writer, origin->number,
				   origin->names ? "install its debug symbols" :
						   binary_problem(origin->binary));
}

void origin_destroy(struct origin *origin)
{
	file_names_destroy(origin->names);
	array_free(&origin->jobs);
	map_free(&origin->frame_at);
	free(origin->owner);
	free((char *)origin->module.path);
	free(origin);
}
