// SPDX-License-Identifier: GPL-2.0-or-later
#include "naming/naming.h"

#include "naming/naming_thread.h"

struct naming {
	u32 count;
	struct naming_thread *threads[];
};

struct naming *naming_create(struct sink *sink, const struct naming_options *options)
{
	u32 count = options->threads ?: 1;
	struct naming *naming = xmalloc(sizeof(*naming) + count * sizeof(struct naming_thread *));

	naming->count = count;
	for (u32 i = 0; i < count; i++)
		naming->threads[i] = naming_thread_create(sink, options);
	return naming;
}

/* They catch up side by side, and end one after another, since that is when they download. */
void naming_finish(struct naming *naming)
{
	for (u32 i = 1; i < naming->count; i++)
		naming_thread_hurry(naming->threads[i]);
	for (u32 i = 0; i < naming->count; i++)
		naming_thread_finish(naming->threads[i]);
}

void naming_destroy(struct naming *naming)
{
	for (u32 i = 0; i < naming->count; i++)
		naming_thread_destroy(naming->threads[i]);
	free(naming);
}

static struct naming_thread *thread_of(struct naming *naming, const struct symbol_source *source)
{
	return naming->threads[source->number % naming->count];
}

void naming_add_source(struct naming *naming, struct symbol_source *source)
{
	naming_thread_add_source(thread_of(naming, source), source);
}

void naming_add_frame(struct naming *naming, struct symbol_source *source, struct frame_job job)
{
	naming_thread_add_frame(thread_of(naming, source), source, job);
}

void naming_hurry(struct naming *naming)
{
	for (u32 i = 0; i < naming->count; i++)
		naming_thread_hurry(naming->threads[i]);
}

void naming_retire_source(struct naming *naming, struct symbol_source *source)
{
	naming_thread_retire_source(thread_of(naming, source), source);
}

void naming_tidy_roots(struct naming *naming)
{
	_Atomic u32 *left = xmalloc(sizeof(*left));

	*left = naming->count;
	for (u32 i = 0; i < naming->count; i++)
		naming_thread_tidy_roots(naming->threads[i], left);
}

u64 naming_mark(struct naming *naming)
{
	u64 mark = 0;

	for (u32 i = 0; i < naming->count; i++)
		mark = naming_thread_mark(naming->threads[i]);
	return mark;
}

bool naming_has_reached(const struct naming *naming, u64 mark)
{
	for (u32 i = 0; i < naming->count; i++) {
		if (!naming_thread_has_reached(naming->threads[i], mark))
			return false;
	}
	return true;
}
