// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "compat.h"
#include "params.h"
#include "pool.h"

/* At one instant, the CPU that a thread has left gives a set back, and its new CPU takes one. */
#define SETS_A_THREAD 2

/* A wait that began on a chosen CPU can end on any. */
static const struct cpumask *cpus_that_write(const struct hrs_context *ctx)
{
	return hrs_records_waits(ctx) ? cpu_possible_mask : ctx->cpu_mask;
}

/* The slot is a CPU's number, or nr_cpu_ids more for its stand-in. */
static bool publish(struct hrs_pool *pool, unsigned int slot)
{
	struct mem_cgroup *before = hrs_charge_to(pool->memcg);
	int node = cpu_to_node(slot % nr_cpu_ids);
	struct hrs_buffers *buffers =
		slot < nr_cpu_ids ? hrs_buffers_create(pool->ctx, pool->spaces, node) :
				    hrs_buffers_create_stand_in(pool->ctx, pool->spaces, node);

	hrs_charge_to(before);
	/* Pairs with hrs_pool_at(). */
	smp_store_release(&pool->slots[slot], buffers);
	return buffers;
}

/* Returns nr_cpu_ids or more if no further set is wanted. */
static unsigned int choose_lacking(struct hrs_pool *pool)
{
	unsigned int number = nr_cpu_ids;

	raw_spin_lock_irq(&pool->lock);
	if (pool->count < pool->wanted)
		number = cpumask_first(pool->lacking);
	if (number < nr_cpu_ids) {
		cpumask_clear_cpu(number, pool->lacking);
		pool->count++;
	}
	raw_spin_unlock_irq(&pool->lock);
	return number;
}

static void note_lacking(struct hrs_pool *pool, unsigned int number, bool was_counted)
{
	raw_spin_lock_irq(&pool->lock);
	cpumask_set_cpu(number, pool->lacking);
	pool->count -= was_counted;
	raw_spin_unlock_irq(&pool->lock);
}

static int fill(struct hrs_pool *pool)
{
	for (unsigned int number; (number = choose_lacking(pool)) < nr_cpu_ids; cond_resched()) {
		if (!publish(pool, number)) {
			note_lacking(pool, number, true);
			return -ENOMEM;
		}
	}
	return 0;
}

/* After a failure, hrs_pool_retry() brings another try. */
static void grow(struct work_struct *work)
{
	fill(container_of(work, struct hrs_grower, work)->pool);
}

int hrs_pool_init(struct hrs_pool *pool, const struct hrs_context *ctx,
		  struct hrs_address_spaces *spaces)
{
	bool has_few_threads =
		ctx->config.scope == HRS_SCOPE_TARGETS || ctx->config.scope == HRS_SCOPE_CGROUP;

	*pool = (struct hrs_pool){ .ctx = ctx, .spaces = spaces, .retry_at = jiffies };
	pool->is_shared = ctx->config.flags & HRS_CONFIG_SHARED_RINGS && has_few_threads &&
			  cpumask_weight(cpus_that_write(ctx)) > hrs_spare_rings;
	/* The sweep needs one full set. */
	pool->wanted = pool->is_shared ? max(hrs_spare_rings, 1U) : nr_cpu_ids;
	raw_spin_lock_init(&pool->lock);
	for (int i = 0; i < HRS_GROWERS; i++) {
		INIT_WORK(&pool->growers[i].work, grow);
		pool->growers[i].pool = pool;
	}
	pool->memcg = get_mem_cgroup_from_mm(current->mm);
	pool->slots = kvcalloc(hrs_pool_slots(), sizeof(*pool->slots), GFP_KERNEL_ACCOUNT);
	if (pool->slots && zalloc_cpumask_var(&pool->lacking, GFP_KERNEL) &&
	    zalloc_cpumask_var(&pool->known, GFP_KERNEL))
		return 0;
	hrs_pool_deinit(pool);
	return -ENOMEM;
}

void hrs_pool_deinit(struct hrs_pool *pool)
{
	if (!pool->ctx)
		return;
	raw_spin_lock_irq(&pool->lock);
	pool->wanted = 0;
	raw_spin_unlock_irq(&pool->lock);
	for (int i = 0; i < HRS_GROWERS; i++)
		cancel_work_sync(&pool->growers[i].work);
	for (unsigned int slot = 0; pool->slots && slot < hrs_pool_slots(); slot++) {
		hrs_buffers_destroy(pool->slots[slot]);
		cond_resched();
	}
	kvfree(pool->slots);
	free_cpumask_var(pool->lacking);
	free_cpumask_var(pool->known);
	mem_cgroup_put(pool->memcg);
	memset(pool, 0, sizeof(*pool));
}

int hrs_pool_add_cpu(struct hrs_pool *pool, unsigned int number)
{
	unsigned int stand_in = nr_cpu_ids + number;

	if (!cpumask_test_cpu(number, cpus_that_write(pool->ctx)))
		return 0;
	if (!cpumask_test_and_set_cpu(number, pool->known))
		note_lacking(pool, number, false);
	if (pool->is_shared && !pool->slots[stand_in] && !publish(pool, stand_in))
		return -ENOMEM;
	return fill(pool);
}

void hrs_pool_expect(struct hrs_pool *pool, unsigned int threads)
{
	unsigned int wanted = min(SETS_A_THREAD * threads + hrs_spare_rings, nr_cpu_ids), before;
	unsigned long irq;

	if (likely(wanted <= READ_ONCE(pool->wanted)))
		return;
	raw_spin_lock_irqsave(&pool->lock, irq);
	before = pool->wanted;
	WRITE_ONCE(pool->wanted, max(wanted, before));
	raw_spin_unlock_irqrestore(&pool->lock, irq);
	/* A thread is started faster than a set is made, so several are made side by side. */
	for (unsigned int set = before; set < min(wanted, before + HRS_GROWERS); set++)
		queue_work(system_dfl_wq, &pool->growers[set % HRS_GROWERS].work);
}

void hrs_pool_retry(struct hrs_pool *pool)
{
	if (!pool->is_shared || READ_ONCE(pool->count) >= READ_ONCE(pool->wanted) ||
	    cpumask_empty(pool->lacking) || time_before(jiffies, pool->retry_at))
		return;
	pool->retry_at = jiffies + HZ;
	queue_work(system_dfl_wq, &pool->growers[0].work);
}

void hrs_pool_await_growth(struct hrs_pool *pool)
{
	for (int i = 0; i < HRS_GROWERS; i++)
		flush_work(&pool->growers[i].work);
}

static bool is_free(const struct hrs_buffers *buffers)
{
	return buffers && !READ_ONCE(buffers->is_taken);
}

static bool try_take(struct hrs_buffers *buffers)
{
	/* A full barrier, which pairs with hrs_pool_give_back(). */
	return !xchg(&buffers->is_taken, true);
}

/* Going for the others spreads a burst over all rings. */
static bool take_if_roomy(struct hrs_buffers *buffers)
{
	return is_free(buffers) && hrs_ring_used(&buffers->ring) <= buffers->ring.size / 4 &&
	       try_take(buffers);
}

static struct hrs_buffers *take_any(struct hrs_pool *pool)
{
	struct hrs_buffers *emptiest = NULL;

	for (unsigned int slot = 0; slot < nr_cpu_ids; slot++) {
		struct hrs_buffers *buffers = hrs_pool_at(pool, slot);

		if (take_if_roomy(buffers))
			return buffers;
		if (is_free(buffers) &&
		    (!emptiest || hrs_ring_used(&buffers->ring) < hrs_ring_used(&emptiest->ring)))
			emptiest = buffers;
	}
	return emptiest && try_take(emptiest) ? emptiest : NULL;
}

struct hrs_buffers *hrs_pool_take(struct hrs_pool *pool, unsigned int number,
				  struct hrs_buffers **last)
{
	/* This one lies on the CPU's node. */
	struct hrs_buffers *buffers = hrs_pool_at(pool, number);

	if (!pool->is_shared || take_if_roomy(buffers))
		return buffers;
	if (!take_if_roomy(*last))
		*last = take_any(pool);
	return *last ?: hrs_pool_at(pool, nr_cpu_ids + number);
}
