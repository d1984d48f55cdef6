// SPDX-License-Identifier: GPL-2.0-only
#include "clock.h"
#include "quota.h"

/* The longest period that a quota can have. */
#define LONGEST_UNWITNESSED_NS NSEC_PER_SEC

/* A task in the table has its last switch ahead, so it stays alive while interrupts are off. */
static bool has_witness(const struct hrs_stall *stall, const struct hrs_threads *threads,
			unsigned int cpu)
{
	return hrs_threads_find(threads, stall->witness) >= 0 &&
	       hrs_task_group(stall->witness) == stall->group && task_cpu(stall->witness) == cpu;
}

static bool is_over(const struct hrs_stall *stall, const struct hrs_threads *threads,
		    const struct task_struct *task)
{
	if (has_witness(stall, threads, task_cpu(task)))
		return !hrs_task_is_throttled(stall->witness);
	if (stall->holds_witness)
		return true;
	if (hrs_task_group(task) == stall->group)
		return !hrs_task_is_throttled(task);
	return hrs_now() > stall->from_ns + LONGEST_UNWITNESSED_NS;
}

void hrs_quota_review(struct hrs_quota *quota, const struct hrs_threads *threads,
		      const struct task_struct *task)
{
	for (u64 left = quota->open; left; left &= left - 1) {
		unsigned int at = __ffs64(left);

		if (!is_over(&quota->stalls[at], threads, task))
			continue;
		WRITE_ONCE(quota->latest_end_ns, hrs_now());
		WRITE_ONCE(quota->stalls[at].until_ns, quota->latest_end_ns);
		WRITE_ONCE(quota->open, quota->open & ~BIT_ULL(at));
	}
}

void hrs_quota_note_stall(struct hrs_quota *quota, const struct hrs_threads *threads,
			  struct task_struct *task)
{
	bool is_held = task_is_running(task) && hrs_threads_find(threads, task) >= 0;
	struct hrs_stall *stall;

	for (u64 left = quota->open; left; left &= left - 1) {
		stall = &quota->stalls[__ffs64(left)];
		if (stall->group != hrs_task_group(task))
			continue;
		if (is_held) {
			stall->witness = task;
			stall->holds_witness = true;
		}
		return;
	}
	if (quota->open == U64_MAX)
		return;
	do
		quota->next = (quota->next + 1) % HRS_QUOTA_STALLS;
	while (quota->open & BIT_ULL(quota->next));
	stall = &quota->stalls[quota->next];
	stall->witness = task;
	stall->holds_witness = is_held;
	WRITE_ONCE(stall->from_ns, hrs_now());
	/* Pairs with hrs_quota_measure(): the old start never goes with the new end or group. */
	smp_wmb();
	WRITE_ONCE(stall->until_ns, U64_MAX);
	WRITE_ONCE(stall->group, hrs_task_group(task));
	WRITE_ONCE(quota->open, quota->open | BIT_ULL(quota->next));
}

struct hrs_quota_time hrs_quota_measure(const struct hrs_quota *quota,
					const struct task_struct *task, u64 from_ns, u64 until_ns,
					const struct hrs_grid *grid, u32 width_ns)
{
	struct hrs_quota_time sum = {};

	if (likely(!READ_ONCE(quota->open) && READ_ONCE(quota->latest_end_ns) <= from_ns))
		return sum;
	for (int at = 0; at < HRS_QUOTA_STALLS; at++) {
		const struct hrs_stall *stall = &quota->stalls[at];
		u64 start, end;

		if (READ_ONCE(stall->group) != hrs_task_group(task))
			continue;
		end = min(READ_ONCE(stall->until_ns), until_ns);
		/* Pairs with hrs_quota_note_stall(). */
		smp_rmb();
		start = max(READ_ONCE(stall->from_ns), from_ns);
		if (start >= end)
			continue;
		sum.ns += end - start;
		sum.weight_ns += hrs_grid_weight(grid, start, end, width_ns);
	}
	return sum;
}
