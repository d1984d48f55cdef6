/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_WAKERS_H
#define HRS_WAKERS_H

#include "targets.h"

struct sk_buff;

/* Who or what is waking a task now. Interrupts are off. */
void hrs_note_waker(struct hrs_targets *targets, struct task_struct *task, struct hrs_waker *waker);

/* The probes that tell whose work a softirq does. Their data is a struct hrs_targets. */
void hrs_on_netif_rx(void *data, struct sk_buff *packet);
void hrs_on_softirq_entry(void *data, unsigned int vector);

#endif
