// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/interpreters.h"

#include <sys/eventfd.h>

void interpreted_processes_init(struct interpreted_processes *processes, struct runtimes *runtimes,
				int wake_fd)
{
	processes->runtimes = runtimes;
	processes->wake_fd = wake_fd;
	pthread_mutex_init(&processes->lock, NULL);
}

void interpreted_processes_deinit(struct interpreted_processes *processes)
{
	map_for_each(slot, &processes->by_pid)
		free(slot->pointer);
	map_free(&processes->by_pid);
}

/* News comes by several ways, so what is known from a later time stays. */
static void replace(struct interpreted_processes *processes, u32 pid,
		    const struct runtime_instance *instance, u64 time_ns)
{
	struct interpreted_process *known;

	pthread_mutex_lock(&processes->lock);
	known = map_get_pointer(&processes->by_pid, pid);
	if (!known || known->since_ns < time_ns) {
		free(known);
		if (instance)
			map_set_pointer(&processes->by_pid, pid,
					xmemdup(&(struct interpreted_process){ *instance, time_ns },
						sizeof(*known)));
		else
			map_remove(&processes->by_pid, pid);
	}
	pthread_mutex_unlock(&processes->lock);
}

static void examine(struct interpreted_processes *processes, u32 pid, const struct mapping *mapping)
{
	struct runtime_instance instance;

	if (!runtimes_examine(processes->runtimes, mapping, &instance))
		return;
	replace(processes, pid, &instance, mapping->from_ns);
	if (!atomic_exchange(&processes->has_any, true))
		eventfd_write(processes->wake_fd, 1);
}

void interpreted_processes_note_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	if (runtimes_suspect(mapping))
		examine(context, pid, mapping);
}

void interpreted_processes_note_stack(struct interpreted_processes *processes,
				      const struct feedback *feedback)
{
	for (u32 i = 0; i < feedback->unwound->depth; i++) {
		struct code_range *range = feedback->unwound->ranges[i];
		struct range_notes *notes;

		if (!range || (i && range == feedback->unwound->ranges[i - 1]))
			continue;
		notes = space_notes(feedback->space, range);
		if (notes->is_examined)
			continue;
		notes->is_examined = true;
		examine(processes, feedback->sample->pid, &range->mapping);
	}
}

void interpreted_processes_renew(struct interpreted_processes *processes, u32 pid, u32 parent,
				 u64 time_ns)
{
	struct interpreted_process inherited;
	bool inherits =
		parent && interpreted_processes_find(processes, parent, time_ns, &inherited);

	replace(processes, pid, inherits ? &inherited.instance : NULL, time_ns);
}

void interpreted_processes_refuse(struct interpreted_processes *processes, u32 pid,
				  const struct interpreted_process *process)
{
	replace(processes, pid, NULL, process->since_ns + 1);
	if (!atomic_exchange(&processes->is_refused, true))
		runtimes_warn(
			processes->runtimes, process->instance.runtime,
			"reading its memory takes the right to trace it; record with sudo, or start it as the command");
}

bool interpreted_processes_find(struct interpreted_processes *processes, u32 pid, u64 time_ns,
				struct interpreted_process *found)
{
	const struct interpreted_process *known;

	if (!processes->has_any)
		return false;
	pthread_mutex_lock(&processes->lock);
	known = map_get_pointer(&processes->by_pid, pid);
	if (known)
		*found = *known;
	pthread_mutex_unlock(&processes->lock);
	return known && found->since_ns <= time_ns;
}
