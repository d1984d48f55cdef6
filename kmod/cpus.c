// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpus.h"

static enum cpuhp_state hotplug_state;

void hrs_cpu_refresh(void *recording)
{
	struct hrs_recording *rec = recording;
	struct hrs_cpu *cpu = this_cpu_ptr(rec->cpus);
	u64 now = hrs_now();
	bool on_target;

	lockdep_assert_irqs_disabled();
	cpu->sampling = cpu->online && READ_ONCE(rec->phase) == HRS_STARTED &&
			cpumask_test_cpu(cpu->number, rec->cpu_mask);
	cpu->timed = cpu->sampling && rec->config.flags & HRS_CONFIG_RUNNING;
	cpu->samples_idle =
		cpu->timed && rec->config.scope == HRS_SCOPE_ALL && !hrs_records_waits(rec);
	if (hrs_records_waits(rec))
		hrs_waits_refresh(cpu);
	on_target = cpu->sampling && hrs_is_target(rec, current);
	if (!on_target)
		hrs_cpu_leave_task(cpu, false, now);
	else if (!cpu->on_target)
		cpu->switched_in_ns = now;
	hrs_cpu_set_on_target(cpu, on_target, now);
}

void hrs_cpus_refresh(struct hrs_recording *rec)
{
	on_each_cpu(hrs_cpu_refresh, rec, true);
}

static bool is_on_target(int number, void *recording)
{
	const struct hrs_recording *rec = recording;

	return READ_ONCE(per_cpu_ptr(rec->cpus, number)->on_target);
}

void hrs_cpus_refresh_busy(struct hrs_recording *rec)
{
	on_each_cpu_cond(is_on_target, hrs_cpu_refresh, rec, true);
}

static struct hrs_buffers *create_buffers(const struct hrs_recording *rec, int node)
{
	struct hrs_buffers *buffers = kvzalloc_node(sizeof(*buffers), GFP_KERNEL_ACCOUNT, node);

	if (buffers && hrs_ring_init(&buffers->ring, rec->config.ring_bytes, node)) {
		kvfree(buffers);
		return NULL;
	}
	return buffers;
}

static int provide_buffers(struct hrs_recording *rec, unsigned int number)
{
	struct hrs_cpu *cpu = per_cpu_ptr(rec->cpus, number);
	struct hrs_buffers *buffers;

	/* A wait that began on a chosen CPU can end on any. */
	if (cpu->buffers || !(hrs_records_waits(rec) || cpumask_test_cpu(number, rec->cpu_mask)))
		return 0;
	buffers = create_buffers(rec, cpu_to_node(number));
	if (!buffers)
		return -ENOMEM;
	/* Pairs with hrs_cpu_buffers(). */
	smp_store_release(&cpu->buffers, buffers);
	return 0;
}

/* Hotplug's callbacks run on the CPU in question. */
static void set_online(struct hrs_recording *rec, bool online)
{
	local_irq_disable();
	this_cpu_ptr(rec->cpus)->online = online;
	hrs_cpu_refresh(rec);
	local_irq_enable();
}

static void mark_online(void *recording)
{
	struct hrs_recording *rec = recording;

	this_cpu_ptr(rec->cpus)->online = true;
	hrs_cpu_refresh(rec);
}

static int cpu_comes_online(unsigned int number, struct hlist_node *node)
{
	struct hrs_recording *rec = container_of(node, struct hrs_recording, hotplug);

	/* A lack of memory must not keep the CPU down: its samples are counted as lost. */
	provide_buffers(rec, number);
	set_online(rec, true);
	if (READ_ONCE(rec->phase) != HRS_OPENED) {
		WRITE_ONCE(rec->cpu_starts, rec->cpu_starts + 1);
		hrs_reader_flush(&rec->reader);
	}
	return 0;
}

/* Even a pinned timer would be moved to another CPU, whose ring is not its to write. */
static int cpu_goes_offline(unsigned int number, struct hlist_node *node)
{
	struct hrs_recording *rec = container_of(node, struct hrs_recording, hotplug);
	struct hrs_cpu *cpu = per_cpu_ptr(rec->cpus, number);

	set_online(rec, false);
	hrtimer_cancel(&cpu->timer);
	cpu->armed = false;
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

int hrs_cpus_init(struct hrs_recording *rec)
{
	unsigned int number;

	rec->cpus = alloc_percpu_gfp(struct hrs_cpu, GFP_KERNEL_ACCOUNT);
	if (!rec->cpus)
		return -ENOMEM;
	for_each_possible_cpu(number) {
		struct hrs_cpu *cpu = per_cpu_ptr(rec->cpus, number);

		cpu->rec = rec;
		cpu->number = number;
		hrs_losses_init(&cpu->losses);
		hrs_timer_init(cpu);
		hrs_waits_init(cpu);
	}
	return 0;
}

void hrs_cpus_free_buffers(struct hrs_recording *rec)
{
	unsigned int number;

	for_each_possible_cpu(number) {
		struct hrs_buffers *buffers = per_cpu_ptr(rec->cpus, number)->buffers;

		if (buffers)
			hrs_ring_deinit(&buffers->ring);
		kvfree(buffers);
		per_cpu_ptr(rec->cpus, number)->buffers = NULL;
	}
}

void hrs_cpus_deinit(struct hrs_recording *rec)
{
	hrs_cpus_free_buffers(rec);
	free_percpu(rec->cpus);
}

/*
 * Attaching and detaching interrupt the CPUs in place of calling hotplug's callbacks. Those run in
 * a thread of normal priority on each CPU, which any real-time task can hold off for ever.
 */
int hrs_cpus_attach(struct hrs_recording *rec)
{
	unsigned int number;
	int err = cpuhp_state_add_instance_nocalls(hotplug_state, &rec->hotplug);

	if (err)
		return err;
	cpus_read_lock();
	for_each_online_cpu(number)
		err = err ?: provide_buffers(rec, number);
	on_each_cpu(mark_online, rec, true);
	cpus_read_unlock();
	if (err)
		hrs_cpus_detach(rec);
	return err;
}

void hrs_cpus_detach(struct hrs_recording *rec)
{
	unsigned int number;

	/* Until its timer is gone, a CPU must not go down without the callback. */
	hrs_cpus_refresh(rec);
	for_each_possible_cpu(number)
		hrtimer_cancel(&per_cpu_ptr(rec->cpus, number)->timer);
	cpuhp_state_remove_instance_nocalls(hotplug_state, &rec->hotplug);
	for_each_possible_cpu(number) {
		struct hrs_cpu *cpu = per_cpu_ptr(rec->cpus, number);

		irq_work_sync(&cpu->wait_work);
		cpu->online = false;
	}
}

static u64 target_time_ns(const struct hrs_cpu *cpu)
{
	s64 time_ns;
	u64 clock;

	/* Any delay between the two readings would count as the target's time. */
	preempt_disable();
	clock = local64_read(&cpu->target_clock);
	time_ns = hrs_target_time_at(clock, hrs_now());
	preempt_enable();
	return max(time_ns, 0LL);
}

void hrs_cpus_add_stats(struct hrs_recording *rec, struct hrs_stats *stats)
{
	unsigned int number;

	for_each_possible_cpu(number) {
		const struct hrs_cpu *cpu = per_cpu_ptr(rec->cpus, number);
		const struct hrs_counters *count = &cpu->count;
		u64 switch_cost_ns = READ_ONCE(count->switches) * rec->switch_cost_ns;

		stats->cpu_ns += target_time_ns(cpu) + READ_ONCE(count->idle_work_ns);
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
}
