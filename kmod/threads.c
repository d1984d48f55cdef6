// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bitmap.h>
#include <linux/log2.h>
#include <linux/slab.h>

#include "params.h"
#include "recording.h"
#include "threads.h"
#include "waits.h"

int hrs_threads_init(struct hrs_threads *threads, bool with_states)
{
	u32 size = roundup_pow_of_two(2 * hrs_max_threads);

	threads->mask = size - 1;
	threads->byte_mask = threads->mask * sizeof(*threads->slots);
	raw_spin_lock_init(&threads->lock);
	threads->slots = kvcalloc(size, sizeof(*threads->slots), GFP_KERNEL_ACCOUNT);
	threads->occupied = kvcalloc(BITS_TO_LONGS(size), sizeof(long), GFP_KERNEL_ACCOUNT);
	if (with_states)
		threads->states = kvcalloc(size, sizeof(*threads->states), GFP_KERNEL_ACCOUNT);
	if (!threads->slots || !threads->occupied || (with_states && !threads->states)) {
		hrs_threads_deinit(threads);
		return -ENOMEM;
	}
	for (u32 i = 0; with_states && i < size; i++)
		threads->states[i].lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	return 0;
}

void hrs_threads_deinit(struct hrs_threads *threads)
{
	kvfree(threads->slots);
	kvfree(threads->states);
	kvfree(threads->occupied);
	memset(threads, 0, sizeof(*threads));
}

static u32 home_of(const struct hrs_threads *threads, const struct task_struct *task)
{
	return hrs_threads_home(threads, task) - threads->slots;
}

int hrs_threads_find(const struct hrs_threads *threads, const struct task_struct *task)
{
	u32 at = home_of(threads, task);

	for (int left = HRS_LONGEST_PROBE; left; left--, at = (at + 1) & threads->mask) {
		enum hrs_glance glance = hrs_threads_glance(&threads->slots[at], task);

		if (glance != HRS_UNSETTLED)
			return glance == HRS_AT_HOME ? at : -1;
	}
	return -1;
}

static void count_passers(struct hrs_threads *threads, const struct task_struct *task, u32 end,
			  int change)
{
	for (u32 at = home_of(threads, task); at != end; at = (at + 1) & threads->mask)
		WRITE_ONCE(threads->slots[at].passers, threads->slots[at].passers + change);
}

static int find_free_slot(const struct hrs_threads *threads, const struct task_struct *task)
{
	u32 at = home_of(threads, task);

	if (threads->count >= hrs_max_threads)
		return -1;
	for (int left = HRS_LONGEST_PROBE; left; left--, at = (at + 1) & threads->mask) {
		if (!threads->slots[at].task)
			return at;
	}
	return -1;
}

static void vacate(struct hrs_threads *threads, u32 at)
{
	const struct task_struct *task = threads->slots[at].task;

	lockdep_assert_held(&threads->lock);
	if (threads->states) {
		/* Whoever is reading its stack holds this, and counts on it to keep the task still. */
		hrs_thread_lock(&threads->states[at]);
		threads->states[at].is_off = false;
		threads->states[at].switches++;
		hrs_thread_unlock(&threads->states[at]);
	}
	WRITE_ONCE(threads->slots[at].task, NULL);
	count_passers(threads, task, at, -1);
	__clear_bit(at, threads->occupied);
	WRITE_ONCE(threads->count, threads->count - 1);
}

static int occupy(struct hrs_recording *rec, struct task_struct *task, u32 flags)
{
	struct hrs_threads *threads = &rec->threads;
	int at = hrs_threads_find(threads, task);

	lockdep_assert_held(&threads->lock);
	if (at >= 0) {
		bool gains = flags & ~threads->slots[at].flags;

		threads->slots[at].flags |= flags;
		return gains;
	}
	if (READ_ONCE(task->flags) & PF_EXITING)
		return 0;
	at = find_free_slot(threads, task);
	if (at < 0)
		return -ENOSPC;
	if (threads->states)
		hrs_waits_begin_thread(rec, &threads->states[at], task);
	threads->slots[at].flags = flags;
	count_passers(threads, task, at, 1);
	__set_bit(at, threads->occupied);
	WRITE_ONCE(threads->count, threads->count + 1);
	/* Pairs with hrs_threads_find(). */
	smp_store_release(&threads->slots[at].task, task);

	/*
	 * Pairs with the barrier in schedule(), which an exiting task passes between setting the
	 * flag and its last switch: either we see the flag, or that switch sees the entry.
	 */
	smp_mb();
	if (!(READ_ONCE(task->flags) & PF_EXITING))
		return 1;
	vacate(threads, at);
	return 0;
}

int hrs_threads_add(struct hrs_recording *rec, struct task_struct *task, u32 flags)
{
	unsigned long irq;
	int result;

	raw_spin_lock_irqsave(&rec->threads.lock, irq);
	result = occupy(rec, task, flags);
	raw_spin_unlock_irqrestore(&rec->threads.lock, irq);
	return result;
}

bool hrs_threads_remove(struct hrs_threads *threads, struct task_struct *task)
{
	unsigned long irq;
	int at;

	if (!threads->slots || hrs_threads_find(threads, task) < 0)
		return false;
	raw_spin_lock_irqsave(&threads->lock, irq);
	at = hrs_threads_find(threads, task);
	if (at >= 0)
		vacate(threads, at);
	raw_spin_unlock_irqrestore(&threads->lock, irq);
	return at >= 0;
}

void hrs_threads_leave_out(struct hrs_recording *rec, unsigned int count)
{
	struct hrs_threads *threads = &rec->threads;
	unsigned long irq;

	if (!count || READ_ONCE(rec->end_ns) != U64_MAX)
		return;
	raw_spin_lock_irqsave(&threads->lock, irq);
	threads->left_out += count;
	if (READ_ONCE(rec->start_ns) == U64_MAX)
		threads->left_out_early += count;
	else
		threads->left_out_time_sum += count * hrs_now();
	raw_spin_unlock_irqrestore(&threads->lock, irq);
}

/* The end of a thread that was left out goes unseen, so its time is an upper bound. */
void hrs_threads_add_stats(struct hrs_threads *threads, struct hrs_stats *stats)
{
	if (!threads->slots)
		return;
	raw_spin_lock_irq(&threads->lock);
	stats->threads_left_out = threads->left_out;
	stats->left_out_ns = max_t(s64, 0,
				   threads->left_out * stats->end_ns -
					   threads->left_out_early * stats->start_ns -
					   threads->left_out_time_sum);
	raw_spin_unlock_irq(&threads->lock);
}
