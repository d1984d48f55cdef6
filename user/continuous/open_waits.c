// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/open_waits.h"

struct waiter {
	u32 thread; /* under its latest name */
	u64 latest_end_ns;
	struct sample open; /* has SAMPLE_OPEN while there is one */
	u32 *frames, depth;
};

static void free_waiter(struct waiter *waiter)
{
	free(waiter->frames);
	free(waiter);
}

void open_waits_free(struct open_waits *waits)
{
	map_for_each(slot, &waits->by_tid)
		free_waiter(slot->pointer);
	map_free(&waits->by_tid);
	waits->last = NULL;
}

static struct waiter *waiter_of(struct open_waits *waits, const struct catalog *catalog, u32 number)
{
	const struct thread *thread = map_get_pointer(&catalog->threads, number);
	struct waiter *waiter = thread ? map_get_pointer(&waits->by_tid, thread->tid) : NULL;

	if (!thread)
		return NULL;
	if (!waiter) {
		waiter = xcalloc(1, sizeof(*waiter));
		map_set_pointer(&waits->by_tid, thread->tid, waiter);
	}
	waiter->thread = number;
	return waiter;
}

void open_waits_note(struct open_waits *waits, const struct catalog *catalog,
		     const struct sample *sample, const u32 *frames, u32 depth)
{
	struct waiter *waiter = waits->last;

	if (!waiter || waiter->thread != sample->thread)
		waiter = waits->last = waiter_of(waits, catalog, sample->thread);
	if (!waiter)
		return;
	if (!(sample->flags & SAMPLE_OPEN)) {
		waiter->latest_end_ns =
			max_u64(waiter->latest_end_ns, sample->time_ns + sample->duration_ns);
	} else if (sample->time_ns >= waiter->open.time_ns) {
		free(waiter->frames);
		waiter->frames = xmemdup(frames, depth * sizeof(*frames));
		waiter->depth = depth;
		waiter->open = *sample;
	}
	if (waiter->latest_end_ns > waiter->open.time_ns)
		waiter->open.flags = 0;
}

void open_waits_each(const struct open_waits *waits, sample_handler *handle, void *context)
{
	map_for_each(slot, &waits->by_tid) {
		const struct waiter *waiter = slot->pointer;

		if (waiter->open.flags & SAMPLE_OPEN)
			handle(context, &waiter->open, waiter->frames, waiter->depth);
	}
}

static bool drop_if_freed(void *catalog, const struct map_slot *slot)
{
	struct waiter *waiter = slot->pointer;

	if (map_get(&((const struct catalog *)catalog)->threads, waiter->thread))
		return false;
	free_waiter(waiter);
	return true;
}

void open_waits_collect(struct open_waits *waits, const struct catalog *catalog)
{
	if (waits->nr_freed != catalog->nr_freed)
		map_remove_if(&waits->by_tid, drop_if_freed, (void *)catalog);
	waits->last = NULL;
	waits->nr_freed = catalog->nr_freed;
}
