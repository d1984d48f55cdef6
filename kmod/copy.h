/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_COPY_H
#define HRS_COPY_H

#include <linux/ptrace.h>

#include "ring.h"

/* Appends the registers and the used part of the stack, or sets HRS_SAMPLE_NO_ROOM. */
void hrs_copy_stack(struct hrs_ring *ring, struct hrs_sample *sample, struct task_struct *task,
		    const struct pt_regs *regs);

#endif
