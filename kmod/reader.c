// SPDX-License-Identifier: GPL-2.0-only
#include "reader.h"

static struct hrs_ring *ring_at(const struct hrs_reader *reader, unsigned int slot)
{
	struct hrs_buffers *buffers = hrs_pool_at(reader->pool, slot);

	return buffers ? &buffers->ring : NULL;
}

static u64 target_time_ns(const struct hrs_cpu *cpu)
{
	u64 clock;

	/* Any delay between the two readings would count as the target's time. */
	preempt_disable();
	clock = local64_read(&cpu->target_clock);
	if (clock & 1)
		clock += 2 * hrs_now();
	preempt_enable();
	return max((s64)clock / 2, 0LL);
}

void hrs_reader_stats(const struct hrs_reader *reader, struct hrs_stats *stats)
{
	const struct hrs_context *ctx = reader->scope->ctx;
	unsigned int number;

	stats->threads = hrs_scope_alive(reader->scope);
	stats->table_bytes = READ_ONCE(reader->tables->bytes);
	/* Pairs with hrs_recording_start(), for a caller that holds no lock. */
	if (smp_load_acquire(&ctx->phase) == HRS_CONFIGURED)
		return;
	stats->grid_seed = ctx->grid.seed;
	stats->start_ns = ctx->start_ns;
	stats->end_ns = min(READ_ONCE(ctx->end_ns), hrs_now());
	for_each_possible_cpu(number) {
		const struct hrs_cpu *cpu = per_cpu_ptr(reader->cpus, number);
		const struct hrs_stats *count = &cpu->count;
		u64 switch_cost_ns = READ_ONCE(cpu->switches) * reader->switch_cost_ns;

		stats->cpu_ns += target_time_ns(cpu) + READ_ONCE(count->cpu_ns);
		stats->cost_ns += READ_ONCE(count->cost_ns) + switch_cost_ns;
		stats->switch_cost_ns += switch_cost_ns;
		stats->longest_ns = max(stats->longest_ns, READ_ONCE(count->longest_ns));
		stats->samples += READ_ONCE(count->samples);
		stats->lost += READ_ONCE(count->lost);
		stats->lost_ns += READ_ONCE(count->lost_ns);
		stats->missed += READ_ONCE(count->missed);
		stats->missed_ns += READ_ONCE(count->missed_ns);
		stats->stretched += READ_ONCE(count->stretched);
		stats->hidden += READ_ONCE(count->hidden);
		stats->hidden_ns += READ_ONCE(count->hidden_ns);
	}
	hrs_scope_add_stats(reader->scope, stats);
}

/* Read and poll share this test: io_uring tries a read first, and would spin on tiny ones. */
bool hrs_reader_is_ready(struct hrs_reader *reader)
{
	struct hrs_context *ctx = reader->scope->ctx;

	/* Pairs with hrs_recording_configure(), which frees the rings again if it fails. */
	if (smp_load_acquire(&ctx->phase) == HRS_OPENED)
		return false;
	WRITE_ONCE(ctx->wakeup.pending, false);
	if (READ_ONCE(reader->lap.is_open) || READ_ONCE(ctx->wakeup.flushing) ||
	    READ_ONCE(ctx->wakeup.finished))
		return true;
	for (unsigned int slot = 0; slot < hrs_pool_slots(); slot++) {
		const struct hrs_ring *ring = ring_at(reader, slot);

		if (ring && hrs_ring_used(ring) >= ring->watermark)
			return true;
	}
	return false;
}

static void begin_lap(struct hrs_reader *reader, struct hrs_lap *lap)
{
	struct hrs_context *ctx = reader->scope->ctx;

	/* Pairs with tick() in recording.c. */
	lap->is_last = smp_load_acquire(&ctx->wakeup.finished);
	lap->step = 0;
	WRITE_ONCE(lap->is_open, true);
	/* A flush that is wiped out here must have been asked for before the time below. */
	smp_store_mb(ctx->wakeup.flushing, false);
	lap->end.drained = (struct hrs_drained){
		.record = { sizeof(lap->end), HRS_RECORD_DRAINED, sizeof(lap->end.drained) },
		.time_ns = hrs_now(),
		.threads = hrs_scope_alive(reader->scope),
		.cpu_starts = READ_ONCE(ctx->cpu_starts),
	};
	lap->end.stats = (struct hrs_stats){ .size = sizeof(lap->end.stats) };
	hrs_reader_stats(reader, &lap->end.stats);
	for (unsigned int slot = 0; slot < hrs_pool_slots(); slot++) {
		struct hrs_ring *ring = ring_at(reader, slot);

		if (ring)
			hrs_ring_begin_lap(ring);
	}
}

static ssize_t take_step(struct hrs_reader *reader, unsigned int step, struct iov_iter *to,
			 bool *more)
{
	struct hrs_ring *ring;

	if (step >= nr_cpu_ids) {
		ring = ring_at(reader, step - nr_cpu_ids);
		return ring ? hrs_ring_read(ring, to, more) : 0;
	}
	if (!cpu_possible(step))
		return 0;
	return hrs_losses_read(&per_cpu_ptr(reader->cpus, step)->losses, to, more);
}

static ssize_t drain(struct hrs_reader *reader, struct iov_iter *to)
{
	struct hrs_lap *lap = &reader->lap;
	ssize_t total = 0;

	lockdep_assert_held(&reader->lock);
	if (!lap->is_open)
		begin_lap(reader, lap);
	for (; lap->step < nr_cpu_ids + hrs_pool_slots(); lap->step++) {
		bool more = false;
		ssize_t size = take_step(reader, lap->step, to, &more);

		if (size < 0)
			return total ?: size;
		total += size;
		if (more)
			return total ?: -EMSGSIZE;
	}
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

ssize_t hrs_reader_read(struct hrs_reader *reader, struct iov_iter *to, bool may_wait)
{
	ssize_t size;

	if (!may_wait) {
		if (!hrs_reader_is_ready(reader) || !mutex_trylock(&reader->lock))
			return -EAGAIN;
	} else if (wait_event_interruptible(reader->scope->ctx->wakeup.waiters,
					    hrs_reader_is_ready(reader)) ||
		   mutex_lock_interruptible(&reader->lock)) {
		return -ERESTARTSYS;
	}
	size = drain(reader, to);
	mutex_unlock(&reader->lock);
	return size;
}
