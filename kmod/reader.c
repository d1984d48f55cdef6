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
	/* Pairs with begin_lap(), which must see the last records once it sees this. */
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
	if (READ_ONCE(reader->lap.is_open) || READ_ONCE(reader->flushing) ||
	    READ_ONCE(reader->finished))
		return true;
	for_each_possible_cpu(number) {
		const struct hrs_buffers *buffers = hrs_cpu_buffers(per_cpu_ptr(rec->cpus, number));

		if (buffers && hrs_ring_used(&buffers->ring) >= reader->watermark)
			return true;
	}
	return false;
}

static void begin_lap(struct hrs_recording *rec, struct hrs_lap *lap)
{
	unsigned int number;

	/* Pairs with hrs_reader_finish(). */
	lap->is_last = smp_load_acquire(&rec->reader.finished);
	lap->losses_of = 0;
	lap->ring_of = 0;
	WRITE_ONCE(lap->is_open, true);
	/* A flush that is wiped out here must have been asked for before the time below. */
	smp_store_mb(rec->reader.flushing, false);
	lap->end.drained = (struct hrs_drained){
		.record = { sizeof(lap->end), HRS_RECORD_DRAINED, sizeof(lap->end.drained) },
		.time_ns = hrs_now(),
		.threads = hrs_targets_alive(rec),
		.cpu_starts = READ_ONCE(rec->cpu_starts),
	};
	lap->end.stats = (struct hrs_stats){ .size = sizeof(lap->end.stats) };
	hrs_recording_stats(rec, &lap->end.stats);
	for_each_possible_cpu(number) {
		struct hrs_buffers *buffers = hrs_cpu_buffers(per_cpu_ptr(rec->cpus, number));

		if (buffers)
			hrs_ring_begin_lap(&buffers->ring);
	}
}

static ssize_t read_losses(struct hrs_cpu *cpu, struct iov_iter *to, bool *more)
{
	return hrs_losses_read(&cpu->losses, to, more);
}

static ssize_t read_ring(struct hrs_cpu *cpu, struct iov_iter *to, bool *more)
{
	struct hrs_buffers *buffers = hrs_cpu_buffers(cpu);

	return buffers ? hrs_ring_read(&buffers->ring, to, more) : 0;
}

/* Goes on from *number, and adds to *total. Returns 0 once it is through, or why it stopped. */
static int read_each_cpu(struct hrs_recording *rec, typeof(read_ring) read, unsigned int *number,
			 struct iov_iter *to, ssize_t *total)
{
	for (; *number < nr_cpu_ids; ++*number) {
		bool more = false;
		ssize_t size;

		if (!cpu_possible(*number))
			continue;
		size = read(per_cpu_ptr(rec->cpus, *number), to, &more);
		if (size < 0)
			return size;
		*total += size;
		if (more)
			return -EMSGSIZE;
	}
	return 0;
}

static ssize_t drain(struct hrs_recording *rec, struct iov_iter *to)
{
	struct hrs_lap *lap = &rec->reader.lap;
	ssize_t total = 0;
	int err;

	lockdep_assert_held(&rec->reader.lock);
	if (!lap->is_open)
		begin_lap(rec, lap);
	err = read_each_cpu(rec, read_losses, &lap->losses_of, to, &total) ?:
		      read_each_cpu(rec, read_ring, &lap->ring_of, to, &total);
	if (err)
		return total ?: err;
	if (!lap->is_last) {
		if (iov_iter_count(to) < sizeof(lap->end))
			return total ?: -EMSGSIZE;
		if (copy_to_iter(&lap->end, sizeof(lap->end), to) != sizeof(lap->end))
			return total ?: -EFAULT;
		total += sizeof(lap->end);
	}
	WRITE_ONCE(lap->is_open, false);
	return total;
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
