/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_TARGETS_H
#define HRS_TARGETS_H

#include <linux/binfmts.h>

#include "cpus.h"

/* Keeps the scope up to date as tasks come, go and move, and tells the CPUs. Probes get this as their data. */
struct hrs_targets {
	struct hrs_task_scope scope;
	struct hrs_cpus cpus;
	char *cgroup_path; /* a cgroup that is made at this path replaces the scope's */
	struct work_struct moved; /* a task has joined the cgroup, or may have left it */
	atomic_t has_joined;
	u32 exec_flags;
};

int hrs_targets_init(struct hrs_targets *targets);
/* Call it once the CPUs are detached: hotplug may ask for the scope until then. */
void hrs_targets_deinit(struct hrs_targets *targets);

/* These two need the probes in place, which see to the tasks that come and go meanwhile. */
int hrs_targets_add(struct hrs_targets *targets, const struct hrs_target *target);
void hrs_targets_scan(struct hrs_targets *targets);

/* The probes of the tracepoints that they are named after. */
void hrs_on_task_newtask(void *data, struct task_struct *child, HRS_CLONE_FLAGS clone_flags);
void hrs_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
			       struct linux_binprm *bprm);
void hrs_on_cgroup_attach_task(void *data, struct cgroup *to, const char *path,
			       struct task_struct *task, bool whole_process);
void hrs_on_cgroup_mkdir(void *data, struct cgroup *cgroup, const char *path);

#endif
