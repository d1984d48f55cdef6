// SPDX-License-Identifier: GPL-2.0-only
#include "compat.h"
#include "cpus.h"
#include "reader.h"
#include "recording.h"

static void wake_from_thread(struct work_struct *work)
{
	wake_up_interruptible(&container_of(work, struct hrs_reader, late_wake)->waiters);
}

/*
 * On PREEMPT_RT a wait queue's lock sleeps. A soft irq_work would not do there: its thread is tied
 * to this CPU, which a real-time target may never give up.
 */
static void wake_from_interrupt(struct irq_work *work)
{
	struct hrs_reader *reader = container_of(work, struct hrs_reader, wake);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_dfl_wq, &reader->late_wake);
	else
		wake_up_interruptible(&reader->waiters);
}

void hrs_reader_init(struct hrs_reader *reader)
{
	mutex_init(&reader->lock);
	init_waitqueue_head(&reader->waiters);
	/* Lockdep holds a hard one to PREEMPT_RT's rules on any kernel. */
	reader->wake = IS_ENABLED(CONFIG_PREEMPT_RT) ? IRQ_WORK_INIT_HARD(wake_from_interrupt) :
						       IRQ_WORK_INIT(wake_from_interrupt);
	INIT_WORK(&reader->late_wake, wake_from_thread);
}

void hrs_reader_deinit(struct hrs_reader *reader)
{
	irq_work_sync(&reader->wake);
	cancel_work_sync(&reader->late_wake);
}

void hrs_reader_flush(struct hrs_reader *reader)
{
	WRITE_ONCE(reader->flushing, true);
	wake_up_interruptible(&reader->waiters);
}

void hrs_reader_finish(struct hrs_reader *reader)
{
	/* Pairs with drain(), which must see the last records once it sees this. */
	smp_store_release(&reader->finished, true);
	wake_up_interruptible(&reader->waiters);
}

/* Read and poll share this test: io_uring tries a read first, and would spin on tiny ones. */
static bool is_readable(struct hrs_recording *rec)
{
	struct hrs_reader *reader = &rec->reader;
	unsigned int number;

	/* Pairs with hrs_recording_configure(), which frees the rings again if it fails. */
	if (smp_load_acquire(&rec->phase) == HRS_OPENED)
		return false;
	WRITE_ONCE(reader->ringing, false);
	if (READ_ONCE(reader->flushing) || READ_ONCE(reader->finished))
		return true;
	for_each_possible_cpu(number) {
		const struct hrs_buffers *buffers = hrs_cpu_buffers(per_cpu_ptr(rec->cpus, number));

		if (buffers && hrs_ring_used(&buffers->ring) >= reader->watermark)
			return true;
	}
	return false;
}

static ssize_t drain(struct hrs_recording *rec, struct iov_iter *to)
{
	struct hrs_reader *reader = &rec->reader;
	/* Pairs with hrs_reader_finish(). */
	bool finished = smp_load_acquire(&reader->finished), more = false;
	struct hrs_drained drained = {
		.record = { sizeof(drained), HRS_RECORD_DRAINED, sizeof(drained) },
		.time_ns = hrs_now(),
		.threads = hrs_targets_alive(rec),
		.cpu_starts = READ_ONCE(rec->cpu_starts),
	};
	unsigned int number;
	ssize_t total = 0;

	lockdep_assert_held(&reader->lock);
	WRITE_ONCE(reader->flushing, false);
	for_each_cpu_wrap(number, cpu_possible_mask, reader->next_cpu) {
		struct hrs_buffers *buffers = hrs_cpu_buffers(per_cpu_ptr(rec->cpus, number));
		ssize_t size = buffers ? hrs_ring_read(&buffers->ring, to, &more) : 0;

		if (size < 0)
			return total ?: size;
		total += size;
		if (more) {
			/* The next read starts after this CPU, so that none is starved. */
			reader->next_cpu = (number + 1) % nr_cpu_ids;
			WRITE_ONCE(reader->flushing, true);
			return total ?: -EMSGSIZE;
		}
	}
	if (finished)
		return total;
	if (iov_iter_count(to) < sizeof(drained))
		return total ?: -EMSGSIZE;
	if (copy_to_iter(&drained, sizeof(drained), to) != sizeof(drained))
		return total ?: -EFAULT;
	return total + sizeof(drained);
}

ssize_t hrs_reader_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct hrs_recording *rec = iocb->ki_filp->private_data;
	struct hrs_reader *reader = &rec->reader;
	ssize_t size;

	if (iocb->ki_flags & IOCB_NOWAIT || iocb->ki_filp->f_flags & O_NONBLOCK) {
		if (!is_readable(rec) || !mutex_trylock(&reader->lock))
			return -EAGAIN;
	} else if (wait_event_interruptible(reader->waiters, is_readable(rec)) ||
		   mutex_lock_interruptible(&reader->lock)) {
		return -ERESTARTSYS;
	}
	size = drain(rec, to);
	mutex_unlock(&reader->lock);
	return size;
}

__poll_t hrs_reader_poll(struct file *file, poll_table *table)
{
	struct hrs_recording *rec = file->private_data;

	poll_wait(file, &rec->reader.waiters, table);
	return is_readable(rec) ? EPOLLIN | EPOLLRDNORM : 0;
}
