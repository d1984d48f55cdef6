/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_WAKEUP_H
#define HRS_WAKEUP_H

#include <linux/irq_work.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

/* How the writers of a recording's rings wake its reader. */
struct hrs_wakeup {
	wait_queue_head_t waiters;
	struct irq_work irq_work;
	struct work_struct work;
	bool pending; /* a wake-up has been sent since the reader last looked at the rings */
	bool flushing; /* any amount is worth a read */
	bool finished; /* nothing more will be written */
};

void hrs_wakeup_init(struct hrs_wakeup *wakeup);
/* Makes all that is in the rings readable. Call it from process context. */
void hrs_wakeup_flush(struct hrs_wakeup *wakeup);

#endif
