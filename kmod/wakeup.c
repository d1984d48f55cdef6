// SPDX-License-Identifier: GPL-2.0-only
#include "compat.h"
#include "wakeup.h"

static void wake_from_thread(struct work_struct *work)
{
	wake_up_interruptible(&container_of(work, struct hrs_wakeup, work)->waiters);
}

/*
 * On PREEMPT_RT a wait queue's lock sleeps. A soft irq_work would not do there: its thread is tied
 * to this CPU, which a real-time target may never give up.
 */
static void wake_from_interrupt(struct irq_work *work)
{
	struct hrs_wakeup *wakeup = container_of(work, struct hrs_wakeup, irq_work);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_dfl_wq, &wakeup->work);
	else
		wake_up_interruptible(&wakeup->waiters);
}

void hrs_wakeup_init(struct hrs_wakeup *wakeup)
{
	init_waitqueue_head(&wakeup->waiters);
	/* Lockdep holds a hard irq_work to PREEMPT_RT's rules on any kernel. */
	wakeup->irq_work = IS_ENABLED(CONFIG_PREEMPT_RT) ? IRQ_WORK_INIT_HARD(wake_from_interrupt) :
							   IRQ_WORK_INIT(wake_from_interrupt);
	INIT_WORK(&wakeup->work, wake_from_thread);
}

void hrs_wakeup_flush(struct hrs_wakeup *wakeup)
{
	WRITE_ONCE(wakeup->flushing, true);
	wake_up_interruptible(&wakeup->waiters);
}
