/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_POOL_H
#define HRS_POOL_H

#include "buffers.h"

#define HRS_GROWERS 16

/*
 * A recording's buffers, at most one full set for each CPU that has been online. They are kept to
 * the end. Unless the pool is shared, each CPU has its own.
 *
 * A shared pool follows the targets' threads, whether or not they run, so it has grown before
 * their load comes. A CPU borrows a set while it samples. If threads appear faster than the
 * pool grows, it writes to a stand-in of its own meanwhile.
 */
struct hrs_pool {
	const struct hrs_context *ctx;
	struct hrs_address_spaces *spaces;
	bool is_shared;
	/* By CPU, first the full sets and then the stand-ins. Each is set once. */
	struct hrs_buffers **slots;
	struct mem_cgroup *memcg; /* the recorder's, which pays for all */

	raw_spinlock_t lock; /* innermost; for the next three */
	unsigned int wanted, count; /* of full sets; the count includes those being made */
	cpumask_var_t lacking; /* the CPUs for which one may be made */
	unsigned long retry_at; /* in jiffies; the tick's own */
	cpumask_var_t known; /* under the hotplug lock */

	struct hrs_grower {
		struct work_struct work;
		struct hrs_pool *pool;
	} growers[HRS_GROWERS];
};

int hrs_pool_init(struct hrs_pool *pool, const struct hrs_context *ctx,
		  struct hrs_address_spaces *spaces);
/* Call it once no CPU writes and nothing is expected any more. The pool may be all zeroes. */
void hrs_pool_deinit(struct hrs_pool *pool);
/* For a CPU that is online, under the hotplug lock. It sleeps, and returns 0 or -ENOMEM. */
int hrs_pool_add_cpu(struct hrs_pool *pool, unsigned int number);

/* Has workers grow it for so many threads. It does not sleep, but no run queue may be locked. */
void hrs_pool_expect(struct hrs_pool *pool, unsigned int threads);
/* From the recording's tick: grows it, at most once a second, if memory was short before. */
void hrs_pool_retry(struct hrs_pool *pool);
void hrs_pool_await_growth(struct hrs_pool *pool);

/*
 * For that CPU, from any context. Returns a full set, or else its stand-in, or NULL. *last is the
 * set that it had last, whose caches are warm.
 */
struct hrs_buffers *hrs_pool_take(struct hrs_pool *pool, unsigned int number,
				  struct hrs_buffers **last);

static inline void hrs_pool_give_back(struct hrs_buffers *buffers)
{
	/* Pairs with try_take(). */
	smp_store_release(&buffers->is_taken, false);
}

static inline unsigned int hrs_pool_slots(void)
{
	return 2 * nr_cpu_ids;
}

/* NULL until it has been made. */
static inline struct hrs_buffers *hrs_pool_at(const struct hrs_pool *pool, unsigned int slot)
{
	/* Pairs with publish(). */
	return smp_load_acquire(&pool->slots[slot]);
}

#endif
