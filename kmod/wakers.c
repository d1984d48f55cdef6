// SPDX-License-Identifier: GPL-2.0-only
/*
 * A packet for the loopback device or a veth is received in a softirq, which its sender runs before
 * it returns. What that softirq wakes is woken by the sender. One that follows a device's interrupt
 * only borrows the current task.
 */
#include <linux/interrupt.h>
#include <linux/sched/signal.h>

#include "wakers.h"

void hrs_on_netif_rx(void *data, struct sk_buff *packet)
{
	struct hrs_targets *targets = data;

	if (in_task())
		this_cpu_write(targets->cpus.samplers->waits.softirq.sender, current);
}

void hrs_on_softirq_entry(void *data, unsigned int vector)
{
	struct hrs_targets *targets = data;
	struct hrs_softirq *softirq = &raw_cpu_ptr(targets->cpus.samplers)->waits.softirq;

	softirq->vector = vector;
	if (vector != NET_RX_SOFTIRQ)
		return;
	softirq->is_senders = softirq->sender == current;
	softirq->is_left_over = softirq->sender && !softirq->is_senders;
	softirq->sender = NULL;
}

static u32 kind_of_interrupt(const struct hrs_softirq *softirq)
{
	if (hardirq_count() || in_nmi())
		return HRS_WAIT_WOKEN_BY_INTERRUPT;
	switch (softirq->vector) {
	case NET_RX_SOFTIRQ:
		if (softirq->is_senders)
			return HRS_WAIT_WOKEN_BY_THREAD;
		/* Left to ksoftirqd, local packets can't be told from a device's. */
		if (softirq->is_left_over)
			return 0;
		fallthrough;
	case NET_TX_SOFTIRQ:
		return HRS_WAIT_WOKEN_BY_INTERRUPT | HRS_WAIT_WOKEN_BY_NETWORK;
	case TIMER_SOFTIRQ:
	case HRTIMER_SOFTIRQ:
		return HRS_WAIT_WOKEN_BY_INTERRUPT | HRS_WAIT_WOKEN_BY_TIMER;
	case BLOCK_SOFTIRQ:
	case IRQ_POLL_SOFTIRQ:
		return HRS_WAIT_WOKEN_BY_INTERRUPT | HRS_WAIT_WOKEN_BY_DISK;
	default:
		return HRS_WAIT_WOKEN_BY_INTERRUPT;
	}
}

void hrs_note_waker(struct hrs_targets *targets, struct task_struct *task, struct hrs_waker *waker)
{
	u32 flags = HRS_WAIT_WOKEN_BY_THREAD;

	if (!in_task())
		flags = kind_of_interrupt(&this_cpu_ptr(targets->cpus.samplers)->waits.softirq);
	if (unlikely(test_tsk_thread_flag(task, TIF_SIGPENDING)))
		flags |= HRS_WAIT_SIGNALLED | (__fatal_signal_pending(task) ? HRS_WAIT_KILLED : 0);
	if (flags & HRS_WAIT_WOKEN_BY_THREAD) {
		hrs_task_ids(targets->scope.ctx, current, &waker->pid, &waker->tid);
		memcpy(waker->comm, current->comm, sizeof(waker->comm));
		waker->flags = flags;
		if (likely(waker->tid))
			return;
	}
	*waker = (struct hrs_waker){ flags & ~HRS_WAIT_WOKEN_BY_THREAD };
}
