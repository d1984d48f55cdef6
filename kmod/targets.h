/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_TARGETS_H
#define HRS_TARGETS_H

#include <linux/cgroup.h>
#include <linux/workqueue.h>

#include <hrsampler/device.h>

/* Which tasks a recording is about. */
struct hrs_targets {
	struct cgroup __rcu
		*cgroup; /* with a reference; replaced when one is made at the same path */
	char *cgroup_path;
	struct work_struct moved; /* a task has joined the cgroup, or may have left it */
	atomic_t has_joined;
	struct task_struct *awaiting_exec; /* only compared; cleared at its exec or death */
	u32 exec_flags;
};

struct hrs_recording;

int hrs_targets_init(struct hrs_recording *rec);
/* Once the probes are gone. */
void hrs_targets_cancel_work(struct hrs_recording *rec);
/* Once the CPUs are detached: hotplug may ask for the scope until then. */
void hrs_targets_deinit(struct hrs_recording *rec);

/* These two need the probes in place, which see to the tasks that come and go meanwhile. */
int hrs_targets_add(struct hrs_recording *rec, const struct hrs_target *target);
void hrs_targets_scan(struct hrs_recording *rec);

/* Whether the scope admits a task. All pass for HRS_SCOPE_TARGETS, which goes by the table. */
bool hrs_in_scope(const struct hrs_recording *rec, struct task_struct *task);
bool hrs_is_target(const struct hrs_recording *rec, struct task_struct *task);

u32 hrs_targets_alive(const struct hrs_recording *rec);

/* From the probes. */
void hrs_targets_forked(struct hrs_recording *rec, struct task_struct *child);
void hrs_targets_execed(struct hrs_recording *rec);
void hrs_targets_moved(struct hrs_recording *rec, struct cgroup *to, struct task_struct *task);
void hrs_targets_cgroup_made(struct hrs_recording *rec, struct cgroup *cgroup, const char *path);
void hrs_targets_died(struct hrs_recording *rec, struct task_struct *task);

#endif
