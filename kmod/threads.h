/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_THREADS_H
#define HRS_THREADS_H

#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

/*
 * The threads that a recording follows. A module gets no storage of its own in a task, so this is
 * a hash table, allocated up front and probed linearly. Lookups take no lock, and entries never
 * move. An entry is removed at its task's last switch, so with the lock held its task is alive.
 */
struct hrs_thread_slot {
	struct task_struct *task;
	u32 overflows; /* entries that had to go past this slot; without any, a search ends here */
	u32 flags; /* HRS_TARGET_* */
};

struct hrs_waker {
	u32 flags; /* HRS_WAIT_WOKEN_BY_*, _SIGNALLED and _KILLED */
	u32 pid, tid;
	char comm[16];
};

/* What is known of a thread's latest time off the CPU. */
struct hrs_thread {
	/*
	 * The thread takes this on its way onto a CPU, so a holder that sees it off keeps it off.
	 * Every switch pays for it, so it is an arch_spinlock_t: innermost, with interrupts off.
	 */
	arch_spinlock_t lock;
	u32 switches;
	/* Each CPU keeps these ready for a thread that leaves it, so that one store sets them. */
	union {
		struct {
			bool is_off;
			bool was_read; /* this wait has been reported as open */
			u16 cpu;
			u32 width_ns;
		};
		u64 departure;
	};
	u32 state; /* the task's, as it left */
	u32 throttled_on; /* 1 more than the CPU on which it was last woken into a spent quota */
	u64 out_ns;
	u64 due_ns; /* the wait has no weight until this time has passed */
	u64 woken_ns; /* 0 until then */
	struct hrs_waker waker;
};

struct hrs_threads {
	struct hrs_thread_slot *slots;
	struct hrs_thread *states; /* beside the slots, when waits are recorded */
	unsigned long *occupied;
	u32 mask;
	u32 byte_mask; /* the same for an offset into slots */
	raw_spinlock_t lock; /* for changes; taken before a thread's own */
	u32 count;
	u32 wait_period_ns;
};

/* It bounds a lookup. With the table at most half full, a run this long all but never occurs. */
#define HRS_LONGEST_PROBE 64

/* The period is 0 unless waits are recorded. */
int hrs_threads_init(struct hrs_threads *threads, u32 wait_period_ns);
void hrs_threads_deinit(struct hrs_threads *threads);

/* Returns 1 if the task is new or gained flags, 0 if not or if it is exiting, or -ENOSPC. */
int hrs_threads_add(struct hrs_threads *threads, struct task_struct *task, u32 flags);
/* Returns whether the task was there. */
bool hrs_threads_remove(struct hrs_threads *threads, struct task_struct *task);

static __always_inline void hrs_thread_lock(struct hrs_thread *thread)
{
	lockdep_assert_irqs_disabled();
	arch_spin_lock(&thread->lock);
}

static __always_inline bool hrs_thread_trylock(struct hrs_thread *thread)
{
	lockdep_assert_irqs_disabled();
	return arch_spin_trylock(&thread->lock);
}

static __always_inline void hrs_thread_unlock(struct hrs_thread *thread)
{
	arch_spin_unlock(&thread->lock);
}

static __always_inline const struct hrs_thread_slot *
hrs_threads_home(const struct hrs_threads *threads, const struct task_struct *task)
{
	u32 offset = (unsigned long)task * GOLDEN_RATIO_32 >> 20 & threads->byte_mask;

	return (void *)threads->slots + offset;
}

/* Returns the task's slot, or -1. */
int hrs_threads_find(const struct hrs_threads *threads, const struct task_struct *task);

/* The first probe ends nearly every search, so tracepoints inline it before hrs_threads_find(). */
enum hrs_probe_result {
	HRS_ABSENT,
	HRS_FOUND,
	HRS_SEARCH_ON,
};

static __always_inline enum hrs_probe_result hrs_threads_probe(const struct hrs_thread_slot *slot,
							       const struct task_struct *task)
{
	/* Pairs with hrs_threads_add(), so that the thread's state is ready. */
	if (smp_load_acquire(&slot->task) == task)
		return HRS_FOUND;
	return READ_ONCE(slot->overflows) ? HRS_SEARCH_ON : HRS_ABSENT;
}

static __always_inline struct hrs_thread *hrs_threads_state_at(const struct hrs_threads *threads,
							       const struct hrs_thread_slot *slot)
{
	struct hrs_thread *thread = &threads->states[slot - threads->slots];

	/* The kernel's flags keep the compiler from knowing this. */
	if (!thread)
		__builtin_unreachable();
	return thread;
}

static inline struct hrs_thread *hrs_threads_state(const struct hrs_threads *threads,
						   const struct task_struct *task)
{
	int at = hrs_threads_find(threads, task);

	return at < 0 ? NULL : &threads->states[at];
}

#endif
