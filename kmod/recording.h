/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_RECORDING_H
#define HRS_RECORDING_H

#include <linux/cpumask.h>
#include <linux/pid_namespace.h>
#include <linux/workqueue.h>

#include <hrsampler/device.h>

#include "clock.h"
#include "grid.h"
#include "interpreters.h"
#include "reader.h"
#include "spaces.h"
#include "tables.h"
#include "targets.h"
#include "threads.h"

enum hrs_phase {
	HRS_OPENED,
	HRS_CONFIGURED, /* probes keep track of the targets, and nothing is sampled */
	HRS_STARTED,
	HRS_STOPPED,
};

/* One open of the device. */
struct hrs_recording {
	/* Fixed once it is configured. */
	struct hrs_config config;
	struct hrs_grid grid;
	u32 room_needed; /* for the largest sample without a copy */
	u32 switch_cost_ns; /* an estimate, for the probes at one switch of a target */
	bool kernel_stacks;
	struct pid_namespace *pid_ns;
	struct hrs_cpu __percpu *cpus;
	cpumask_var_t cpu_mask;

	u32 stretch_ns;
	u32 cpu_starts;
	u64 start_ns, end_ns; /* U64_MAX until then */
	enum hrs_phase phase;
	struct mutex lock; /* guards phase, and orders the ioctls that go by it */
	/* For tables and changes to spaces. Its holder may wait for a target, so a stop never takes it. */
	struct mutex spaces_lock;

	struct hrs_targets targets;
	struct hrs_threads threads;
	struct hrs_tables tables;
	struct hrs_spaces spaces;
	u64 code_seed; /* of interpreted code's identities; 0 until an interpreter is described */
	struct hrs_reader reader;

	struct hlist_node hotplug;
	unsigned long probes; /* a bit for each that is registered */
	struct delayed_work tick;
	u64 next_sweep_ns, samples_at_tick, cpu_ns_at_tick, lost_at_sweep;
	unsigned int quiet_ticks;
};

struct hrs_recording *hrs_recording_create(bool kernel_stacks);
void hrs_recording_destroy(struct hrs_recording *rec);

int hrs_recording_configure(struct hrs_recording *rec, const struct hrs_config *config);
int hrs_recording_start(struct hrs_recording *rec);
int hrs_recording_stop(struct hrs_recording *rec);
void hrs_recording_stats(struct hrs_recording *rec, struct hrs_stats *stats);

static inline bool hrs_records_waits(const struct hrs_recording *rec)
{
	return rec->config.flags & HRS_CONFIG_WAITING;
}

/* Both are 0 for a task that the opener cannot see. */
static inline void hrs_task_ids(const struct hrs_recording *rec, struct task_struct *task, u32 *pid,
				u32 *tid)
{
	if (likely(rec->pid_ns == &init_pid_ns)) {
		*pid = task->tgid;
		*tid = task->pid;
	} else {
		*pid = task_tgid_nr_ns(task, rec->pid_ns);
		*tid = task_pid_nr_ns(task, rec->pid_ns);
	}
}

/* Returns the task with a reference, or NULL. */
struct task_struct *hrs_get_task(const struct hrs_recording *rec, u32 id);
/* The same for its memory, which mmput() releases. */
struct mm_struct *hrs_get_mm(const struct hrs_recording *rec, u32 id);

#endif
