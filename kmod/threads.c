// SPDX-License-Identifier: GPL-2.0-only
#include <linux/log2.h>
#include <linux/slab.h>

#include "clock.h"
#include "compat.h"
#include "params.h"
#include "threads.h"

int hrs_threads_init(struct hrs_threads *threads, u32 wait_period_ns)
{
	u32 size = roundup_pow_of_two(2 * hrs_max_threads);

	threads->mask = size - 1;
	threads->byte_mask = threads->mask * sizeof(*threads->slots);
	threads->wait_period_ns = wait_period_ns;
	raw_spin_lock_init(&threads->lock);
	threads->slots = kvcalloc(size, sizeof(*threads->slots), GFP_KERNEL_ACCOUNT);
	threads->occupied = kvcalloc(BITS_TO_LONGS(size), sizeof(long), GFP_KERNEL_ACCOUNT);
	if (wait_period_ns)
		threads->states = kvcalloc(size, sizeof(*threads->states), GFP_KERNEL_ACCOUNT);
	if (!threads->slots || !threads->occupied || (wait_period_ns && !threads->states)) {
		hrs_threads_deinit(threads);
		return -ENOMEM;
	}
	for (u32 i = 0; wait_period_ns && i < size; i++)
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
		enum hrs_probe_result found = hrs_threads_probe(&threads->slots[at], task);

		if (found != HRS_SEARCH_ON)
			return found == HRS_FOUND ? at : -1;
	}
	return -1;
}

static void count_overflow(struct hrs_threads *threads, const struct task_struct *task, u32 end,
			   int change)
{
	for (u32 at = home_of(threads, task); at != end; at = (at + 1) & threads->mask)
		WRITE_ONCE(threads->slots[at].overflows, threads->slots[at].overflows + change);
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
	count_overflow(threads, task, at, -1);
	__clear_bit(at, threads->occupied);
	WRITE_ONCE(threads->count, threads->count - 1);
}

static void begin_thread(struct hrs_thread *thread, struct task_struct *task, u32 period_ns)
{
	unsigned int state = hrs_task_state(task);

	/* If it is on a CPU after all, its next switch puts that right, and the sweep looks. */
	hrs_thread_lock(thread);
	thread->switches++;
	thread->is_off = task != current;
	thread->was_read = false;
	thread->cpu = task_cpu(task);
	thread->state = state & (TASK_NEW | TASK_WAKING) ? TASK_RUNNING : state;
	thread->width_ns = period_ns;
	thread->throttled_on = 0;
	thread->out_ns = hrs_now();
	thread->due_ns = 0;
	thread->woken_ns = 0;
	hrs_thread_unlock(thread);
}

static int occupy(struct hrs_threads *threads, struct task_struct *task, u32 flags)
{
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
		begin_thread(&threads->states[at], task, threads->wait_period_ns);
	threads->slots[at].flags = flags;
	count_overflow(threads, task, at, 1);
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

int hrs_threads_add(struct hrs_threads *threads, struct task_struct *task, u32 flags)
{
	unsigned long irq;
	int result;

	raw_spin_lock_irqsave(&threads->lock, irq);
	result = occupy(threads, task, flags);
	raw_spin_unlock_irqrestore(&threads->lock, irq);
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
