/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_THREADS_H
#define HRS_THREADS_H

#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include <hrsampler/device.h>

/*
 * The threads that a recording follows. A module gets no storage of its own in a task, so this is
 * a hash table, allocated up front and probed linearly. Lookups take no lock, and entries never
 * move. An entry is removed at its task's last switch, so with the lock held its task is alive.
 */
struct hrs_thread_slot {
	struct task_struct *task;
	u32 passers; /* entries that had to go past this slot; without any, a search ends here */
	u32 flags; /* HRS_TARGET_* */
};

struct hrs_waker {
	u32 flag; /* HRS_WAIT_WOKEN_BY_*, or 0 */
	u32 pid, tid;
	char comm[16];
};

/* What is known of a thread's latest time off the CPU. */
struct hrs_thread {
	/* The thread takes this on its way onto a CPU, so a holder that sees it off keeps it off. */
	raw_spinlock_t lock;
	u32 switches;
	bool is_off;
	bool was_read; /* this wait has been reported as open */
	u16 cpu;
	u32 state; /* the task's, as it left */
	u32 width_ns;
	u32 owed_ns; /* running time whose instant fell inside the scheduler */
	u64 out_ns;
	u64 due_ns; /* the wait has no weight until this time has passed */
	u64 woken_ns; /* 0 until then */
	struct hrs_waker waker;
};

struct hrs_threads {
	struct hrs_thread_slot *slots;
	struct hrs_thread *states; /* beside the slots, when waits are recorded */
	unsigned long *occupied;
	u32 bits, mask;
	raw_spinlock_t lock; /* for changes; taken before a thread's own */
	u32 count;
	u64 left_out, left_out_early, left_out_time_sum;
};

/* It bounds a lookup. With the table at most half full, a run this long all but never occurs. */
#define HRS_LONGEST_PROBE 64

struct hrs_recording;

int hrs_threads_init(struct hrs_threads *threads, bool with_states);
void hrs_threads_deinit(struct hrs_threads *threads);

/* Returns 1 if it is new or gained flags, 0 if not or if it is exiting, or -ENOSPC. */
int hrs_threads_add(struct hrs_recording *rec, struct task_struct *task, u32 flags);
/* Returns whether it was there. */
bool hrs_threads_remove(struct hrs_threads *threads, struct task_struct *task);
/* Counts threads for which there was no room. */
void hrs_threads_leave_out(struct hrs_recording *rec, unsigned int count);
void hrs_threads_add_stats(struct hrs_threads *threads, struct hrs_stats *stats);

static inline u32 hrs_threads_home(const struct hrs_threads *threads,
				   const struct task_struct *task)
{
	return hash_ptr(task, threads->bits);
}

/* Returns the task's slot, or -1. */
static inline int hrs_threads_find(const struct hrs_threads *threads,
				   const struct task_struct *task)
{
	u32 at = hrs_threads_home(threads, task);

	for (int left = HRS_LONGEST_PROBE; left; left--, at = (at + 1) & threads->mask) {
		/* Pairs with hrs_threads_add(), so that the thread's state is ready. */
		if (smp_load_acquire(&threads->slots[at].task) == task)
			return at;
		if (!READ_ONCE(threads->slots[at].passers))
			break;
	}
	return -1;
}

static inline struct hrs_thread *hrs_threads_state(const struct hrs_threads *threads,
						   const struct task_struct *task)
{
	int at = hrs_threads_find(threads, task);

	return at < 0 ? NULL : &threads->states[at];
}

#endif
