// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/slab.h>

#include "cpus.h"
#include "sample.h"
#include "second_walk.h"

static enum cpuhp_state hotplug_state;

static void refresh_waits(struct hrs_waits *waits, const struct hrs_context *ctx)
{
	/* Until the start, and in a cgroup at any time, a task can enter the table while it runs. */
	waits->must_search =
		READ_ONCE(ctx->phase) < HRS_STARTED || ctx->config.scope == HRS_SCOPE_CGROUP;
	waits->current_thread = hrs_threads_state(&waits->scope->threads, current);
	waits->needs_slow_path = true;
	hrs_quick_drop_deadline(&waits->cpu->clock);
	hrs_waits_deliver(waits);
}

void hrs_cpu_refresh(void *hrs_cpus)
{
	const struct hrs_cpus *cpus = hrs_cpus;
	struct hrs_sampler *sampler = this_cpu_ptr(cpus->samplers);
	struct hrs_timer *timer = &sampler->timer;
	struct hrs_cpu *cpu = &sampler->cpu;
	const struct hrs_context *ctx = cpu->ctx;
	u64 now = hrs_now();
	bool on_target;

	lockdep_assert_irqs_disabled();
	hrs_sample_close(cpu);
	cpu->sampling = cpu->online && READ_ONCE(ctx->phase) == HRS_STARTED &&
			cpumask_test_cpu(cpu->number, ctx->cpu_mask);
	timer->enabled = cpu->sampling && ctx->config.flags & HRS_CONFIG_RUNNING;
	timer->samples_idle =
		timer->enabled && ctx->config.scope == HRS_SCOPE_ALL && !hrs_records_waits(ctx);
	if (hrs_records_waits(ctx))
		refresh_waits(&sampler->waits, ctx);
	on_target = cpu->sampling && hrs_is_target(cpus->scope, current);
	if (!on_target)
		hrs_timer_leave_task(timer, false, now);
	else if (!cpu->on_target)
		cpu->switched_in_ns = now;
	hrs_timer_set_on_target(timer, on_target, now);
}

static bool is_on_target(int number, void *cpus)
{
	return READ_ONCE(per_cpu_ptr(((struct hrs_cpus *)cpus)->samplers, number)->cpu.on_target);
}

void hrs_cpus_refresh(struct hrs_cpus *cpus, bool only_busy)
{
	if (only_busy)
		on_each_cpu_cond(is_on_target, hrs_cpu_refresh, cpus, true);
	else
		on_each_cpu(hrs_cpu_refresh, cpus, true);
}

static void mark_online(void *cpus)
{
	this_cpu_ptr(((struct hrs_cpus *)cpus)->samplers)->cpu.online = true;
	hrs_cpu_refresh(cpus);
}

/* Hotplug's callbacks run on the CPU in question. */
static int cpu_comes_online(unsigned int number, struct hlist_node *node)
{
	struct hrs_cpus *cpus = container_of(node, struct hrs_cpus, hotplug);
	struct hrs_context *ctx = cpus->scope->ctx;

	/* A lack of memory must not keep the CPU down: its samples are counted as lost. */
	hrs_pool_add_cpu(&cpus->pool, number);
	local_irq_disable();
	mark_online(cpus);
	local_irq_enable();
	if (READ_ONCE(ctx->phase) != HRS_OPENED) {
		WRITE_ONCE(ctx->cpu_starts, ctx->cpu_starts + 1);
		hrs_wakeup_flush(&ctx->wakeup);
	}
	return 0;
}

/* Even a pinned timer would be moved to another CPU, whose ring is not its to write. */
static int cpu_goes_offline(unsigned int number, struct hlist_node *node)
{
	struct hrs_cpus *cpus = container_of(node, struct hrs_cpus, hotplug);
	struct hrs_sampler *sampler = per_cpu_ptr(cpus->samplers, number);

	local_irq_disable();
	sampler->cpu.online = false;
	hrs_cpu_refresh(cpus);
	local_irq_enable();
	hrs_timer_cancel(&sampler->timer);
	local_irq_disable();
	hrs_cpu_give_back_buffers(&sampler->cpu);
	local_irq_enable();
	return 0;
}

int hrs_hotplug_register(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "hrsampler:online",
					    cpu_comes_online, cpu_goes_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void hrs_hotplug_unregister(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}

static void deliver_wait(struct irq_work *work)
{
	struct hrs_sampler *sampler = container_of(work, struct hrs_sampler, waits.delivery);

	hrs_waits_deliver(&sampler->waits);
	if (!sampler->timer.armed)
		hrs_cpu_give_back_buffers(&sampler->cpu);
	hrs_allow_fast_switches(sampler);
}

static void on_tasklet(struct tasklet_struct *tasklet)
{
	struct hrs_sampler *sampler = container_of(tasklet, struct hrs_sampler, cpu.second_walk);

	/* A CPU that goes offline closes its sample, and leaves the tasklet to another. */
	if (sampler->cpu.number != smp_processor_id())
		return;
	local_irq_disable();
	hrs_second_walk_of_current(&sampler->cpu);
	if (!sampler->timer.armed)
		hrs_cpu_give_back_buffers(&sampler->cpu);
	local_irq_enable();
}

int hrs_cpus_init(struct hrs_cpus *cpus, struct hrs_task_scope *scope,
		  struct hrs_address_spaces *spaces)
{
	unsigned int number;

	cpus->samplers = alloc_percpu_gfp(struct hrs_sampler, GFP_KERNEL_ACCOUNT);
	cpus->scope = scope;
	cpus->spaces = spaces;
	if (!cpus->samplers)
		return -ENOMEM;
	for_each_possible_cpu(number) {
		struct hrs_sampler *sampler = per_cpu_ptr(cpus->samplers, number);

		sampler->cpu.ctx = scope->ctx;
		sampler->cpu.pool = &cpus->pool;
		sampler->cpu.number = number;
		raw_spin_lock_init(&sampler->cpu.losses.lock);
		tasklet_setup(&sampler->cpu.second_walk, on_tasklet);
		hrs_timer_init(&sampler->timer, &sampler->cpu);
		sampler->waits.cpu = &sampler->cpu;
		sampler->waits.scope = scope;
		sampler->waits.all = &cpus->samplers->waits;
		sampler->waits.must_search = true;
		sampler->waits.needs_slow_path = true;
		sampler->waits.delivery = IRQ_WORK_INIT_HARD(deliver_wait);
	}
	return 0;
}

void hrs_cpus_free_buffers(struct hrs_cpus *cpus)
{
	unsigned int number;

	for_each_possible_cpu(number) {
		struct hrs_cpu *cpu = &per_cpu_ptr(cpus->samplers, number)->cpu;

		cpu->buffers = NULL;
		cpu->last_borrowed = NULL;
	}
	hrs_pool_deinit(&cpus->pool);
}

/*
 * Attaching and detaching interrupt the CPUs in place of calling hotplug's callbacks. Those run in
 * a thread of normal priority on each CPU, which any real-time task can hold off for ever.
 */
int hrs_cpus_attach(struct hrs_cpus *cpus)
{
	unsigned int number;
	int err = hrs_pool_init(&cpus->pool, cpus->scope->ctx, cpus->spaces);

	err = err ?: cpuhp_state_add_instance_nocalls(hotplug_state, &cpus->hotplug);
	if (err)
		return err;
	cpus_read_lock();
	for_each_online_cpu(number)
		err = err ?: hrs_pool_add_cpu(&cpus->pool, number);
	on_each_cpu(mark_online, cpus, true);
	cpus_read_unlock();
	if (err)
		hrs_cpus_detach(cpus);
	return err;
}

void hrs_cpus_detach(struct hrs_cpus *cpus)
{
	unsigned int number;

	/* Until its timer is gone, a CPU must not go down without the callback. */
	hrs_cpus_refresh(cpus, false);
	for_each_possible_cpu(number)
		hrs_timer_cancel(&per_cpu_ptr(cpus->samplers, number)->timer);
	cpuhp_state_remove_instance_nocalls(hotplug_state, &cpus->hotplug);
	for_each_possible_cpu(number) {
		irq_work_sync(&per_cpu_ptr(cpus->samplers, number)->waits.delivery);
		tasklet_kill(&per_cpu_ptr(cpus->samplers, number)->cpu.second_walk);
		per_cpu_ptr(cpus->samplers, number)->cpu.online = false;
	}
}
