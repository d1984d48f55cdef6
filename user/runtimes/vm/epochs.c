// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/epochs.h"

#include <sched.h>

#include "base/clock.h"

#define KEPT_EPOCHS 256

static bool read_counters(const struct epochs *epochs, struct vm_memory *memory, u64 *sum)
{
	for (size_t i = 0; i < ARRAY_SIZE(epochs->counters) && epochs->counters[i]; i++) {
		u64 value = 0;

		if (!memory_read_now(memory, epochs->counters[i], &value, epochs->counter_size))
			return false;
		*sum += value;
	}
	/* Another thread's heap may have taken the place of this one's. */
	return !epochs->owner || sched_getscheduler((pid_t)epochs->owner) >= 0;
}

u32 epochs_look(struct epochs *epochs, struct vm_memory *memory)
{
	struct epoch_list *recent = &epochs->recent;
	u64 value = 0;

	epochs->looked_ns = monotonic_ns();
	epochs->has_ended = epochs->has_ended || !read_counters(epochs, memory, &value);
	if (epochs->has_ended)
		return 0;
	if (recent->count && recent->items[recent->count - 1].value == value) {
		recent->items[recent->count - 1].until_ns = epochs->looked_ns;
		return epochs->latest;
	}
	if (recent->count == 2 * KEPT_EPOCHS)
		array_drop_first(recent, KEPT_EPOCHS);
	/* Counters at 0 have stood still for all of the runtime's life. */
	array_push(recent, (struct epoch){ value, value || epochs->latest ? monotonic_ns() : 0,
					   epochs->looked_ns });
	return ++epochs->latest;
}

struct moment epochs_place(struct epochs *epochs, struct vm_memory *memory, u64 time_ns)
{
	struct moment moment = { .time_ns = time_ns };
	size_t at;

	if (time_ns > epochs->looked_ns)
		epochs_look(epochs, memory);
	for (at = epochs->recent.count; at && epochs->recent.items[at - 1].from_ns > time_ns;)
		at--;
	if (at && time_ns <= epochs->recent.items[at - 1].until_ns)
		moment.epoch = epochs->latest - (epochs->recent.count - at);
	moment.is_before_first_look = !at && epochs->latest == epochs->recent.count;
	return moment;
}
