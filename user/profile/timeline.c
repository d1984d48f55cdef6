// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/timeline.h"

void timeline_build(struct timeline *timeline, const struct profile *profile)
{
	const struct trace *traces = profile->traces.items;
	size_t *starts = xcalloc(profile->tasks.count + 2, sizeof(*starts));

	timeline->events = xcalloc(profile->events.count, sizeof(*timeline->events));
	timeline->starts = starts;
	/* A counting sort. Filling a task's place moves its start to where it belongs, one down. */
	array_for_each(event, &profile->events)
		starts[traces[event->trace].task + 2]++;
	for (size_t i = 2; i < profile->tasks.count + 2; i++)
		starts[i] += starts[i - 1];
	array_for_each(event, &profile->events)
		timeline->events[starts[traces[event->trace].task + 1]++] = event;
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->events);
	free(timeline->starts);
}
