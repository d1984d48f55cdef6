/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_READER_H
#define HRS_READER_H

#include <linux/fs.h>
#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/workqueue.h>

#include <hrsampler/device.h>

/*
 * A lap reads all that the CPUs held when it began, in as many reads as that takes, and ends with
 * a record that says so. A reader that stays behind thus still learns how far it has got.
 */
struct hrs_lap {
	bool is_open;
	bool is_last; /* nothing will be written after it */
	/* The next CPU to read from. Losses go first, while they are still of that time. */
	unsigned int losses_of, ring_of;
	struct {
		struct hrs_drained drained;
		struct hrs_stats stats;
	} end;
};

struct hrs_reader {
	struct mutex lock; /* one read at a time; guards the lap and the rings' tails */
	wait_queue_head_t waiters;
	struct irq_work wake;
	struct work_struct late_wake;
	u32 watermark; /* a ring with this much in it is worth a read */
	struct hrs_lap lap;
	bool ringing; /* a wake-up has been sent since the rings were last looked at */
	bool flushing; /* any amount is worth a read */
	bool finished; /* nothing more will be written */
};

void hrs_reader_init(struct hrs_reader *reader);
/* Once nothing can ring it any more. */
void hrs_reader_deinit(struct hrs_reader *reader);

ssize_t hrs_reader_read(struct kiocb *iocb, struct iov_iter *to);
__poll_t hrs_reader_poll(struct file *file, poll_table *table);

/* From process context. A flush makes all that is in the rings readable. */
void hrs_reader_flush(struct hrs_reader *reader);
void hrs_reader_finish(struct hrs_reader *reader);

#endif
