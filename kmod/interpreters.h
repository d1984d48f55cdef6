/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_INTERPRETERS_H
#define HRS_INTERPRETERS_H

#include <linux/sched.h>

#include <hrsampler/interpreter.h>

/* Belongs to a struct hrs_space, never changes, and goes with it. */
struct hrs_interpreter {
	struct rcu_head rcu;
	unsigned long mmap_base; /* drawn anew by each exec */
	struct hrs_description description;
};

/* Each CPU remembers this many of the codes that it has defined. */
#define HRS_SEEN_CODES 4096

struct hrs_cpu;
struct hrs_recording;

int hrs_interpreters_describe(struct hrs_recording *rec, const struct hrs_description *description);

/*
 * Appends the task's interpreted frames, if it has an interpreter. Its memory must be loaded, and
 * page faults off.
 */
void hrs_add_interpreted(struct hrs_cpu *cpu, struct hrs_sample *sample, struct task_struct *task);

#endif
