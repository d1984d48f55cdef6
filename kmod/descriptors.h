/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_DESCRIPTORS_H
#define HRS_DESCRIPTORS_H

#include <linux/sched.h>

#include "ring.h"

/* The descriptor that a wait's system call was given, or -1. Its user stack must have been read. */
int hrs_descriptor_of(const struct hrs_sample *sample);
/*
 * Appends what the descriptor stands for, since it may be another file by the time that the tool
 * looks. Interrupts are off, and the task is the current one or is kept off its CPU.
 */
void hrs_descriptor_describe(struct hrs_ring *ring, struct hrs_sample *sample,
			     const struct task_struct *task, int fd);

#endif
