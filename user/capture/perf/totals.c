// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/totals.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/perf/targets.h"
#include "process/thread_stat.h"

struct process_total {
	u64 ns, birth;
	u32 parent;
};

static u64 read_cgroup(int folder)
{
	static const char key[] = "usage_usec ";
	int fd = openat(folder, "cpu.stat", O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);

	if (fd >= 0)
		close(fd);
	return size > 0 && !strncmp(text, key, strlen(key)) ?
		       strtoull(text + strlen(key), NULL, 10) * NS_PER_US :
		       0;
}

/* False if it is gone, or its PID is another's by now. */
static bool read_process(const struct cpu_totals *totals, u32 pid, struct process_total *total)
{
	struct thread_stat stat;
	clockid_t clock;
	u64 ns;

	if (!thread_read_stat(pid, &stat) || (total->birth && total->birth != stat.birth) ||
	    clock_getcpuclockid((pid_t)pid, &clock))
		return false;
	ns = clock_ns(clock) + (totals->targets->no_inherit ? 0 : stat.reaped_ns);
	*total = (struct process_total){ max_u64(ns, total->ns), stat.birth, stat.parent };
	return true;
}

static bool free_if_gone(void *context, const struct map_slot *slot)
{
	struct process_total *total = slot->pointer;

	(void)context;
	if (total->birth != UINT64_MAX)
		return false;
	free(total);
	return true;
}

static u64 read_processes(struct cpu_totals *totals, const struct pid_list *processes)
{
	u64 sum = 0;

	array_for_each(pid, processes) {
		if (!map_get(&totals->by_pid, *pid))
			map_set_pointer(&totals->by_pid, *pid,
					xcalloc(1, sizeof(struct process_total)));
	}
	map_for_each(slot, &totals->by_pid) {
		struct process_total *total = slot->pointer;

		if (read_process(totals, slot->key, total)) {
			sum += total->ns;
			continue;
		}
		if (totals->targets->no_inherit || !map_get(&totals->by_pid, total->parent))
			totals->departed_ns += total->ns;
		total->birth = UINT64_MAX;
	}
	map_remove_if(&totals->by_pid, free_if_gone, NULL);
	return sum + totals->departed_ns;
}

u64 cpu_totals_read(struct cpu_totals *totals, const struct pid_list *processes)
{
	if (!totals->targets)
		return 0;
	return earlier_by(totals->targets->kind == TARGET_CGROUP ?
				  read_cgroup(totals->targets->cgroup_fd) :
				  read_processes(totals, processes),
			  totals->start_ns);
}

void cpu_totals_start(struct cpu_totals *totals, const struct source_setup *setup)
{
	const struct source_targets *targets = setup->targets;
	struct thread_ids threads = { 0 };
	struct pid_list pids = { 0 };

	if (setup->cpus || setup->mode == MODE_OFFCPU ||
	    (targets->kind != TARGET_PROCESSES && targets->kind != TARGET_COMMAND &&
	     targets->kind != TARGET_CGROUP))
		return;
	totals->targets = targets;
	if (targets->kind == TARGET_PROCESSES)
		targets_list_threads(targets, &targets->processes, &threads);
	array_for_each(thread, &threads)
		array_push(&pids, thread->pid);
	totals->start_ns = cpu_totals_read(totals, pids.count ? &pids : &targets->processes);
	/* The time of reaped children is given in ticks, twice rounded down. */
	if (targets->kind == TARGET_PROCESSES)
		totals->start_ns += totals->by_pid.count * 2 * NS_PER_SEC / sysconf(_SC_CLK_TCK);
	array_free(&threads);
	array_free(&pids);
}

void cpu_totals_free(struct cpu_totals *totals)
{
	map_for_each(slot, &totals->by_pid)
		free(slot->pointer);
	map_free(&totals->by_pid);
}
