/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_LOSSES_H
#define HRS_LOSSES_H

#include <linux/spinlock.h>
#include <linux/uio.h>

#include <hrsampler/device.h>

/* A wait that lasts longer than this is read while it is still going on. */
#define HRS_LONG_WAIT_NS (400 * NSEC_PER_MSEC)

/* A long wait is kept apart, or its start would spread the others' time over its length. */
enum hrs_loss_kind {
	HRS_LOST_RUNNING,
	HRS_LOST_WAIT,
	HRS_LOST_LONG_WAIT,
	HRS_LOSS_KINDS,
};

#define HRS_LOSS_SLOTS 64

/*
 * The time that one CPU's ring had no room for, summed by thread and kind until the reader comes.
 * The first slot of each kind takes the threads that find no other.
 */
struct hrs_losses {
	raw_spinlock_t lock; /* innermost */
	u64 used; /* a bit for each slot */
	u8 kinds[HRS_LOSS_SLOTS];
	struct hrs_lost slots[HRS_LOSS_SLOTS];
};

/* Call it with interrupts off. */
void hrs_losses_add(struct hrs_losses *losses, enum hrs_loss_kind kind,
		    const struct hrs_lost *lost);
/* Moves records out, and sets *more if some did not fit. Returns their size, or -EFAULT. */
ssize_t hrs_losses_read(struct hrs_losses *losses, struct iov_iter *to, bool *more);

#endif
