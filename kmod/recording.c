// SPDX-License-Identifier: GPL-2.0-only
#include <linux/random.h>
#include <linux/slab.h>

#include "params.h"
#include "probes.h"
#include "recording.h"
#include "sweep.h"

#define KNOWN_FLAGS                                                                                \
	(HRS_CONFIG_RUNNING | HRS_CONFIG_WAITING | HRS_CONFIG_NO_JITTER | HRS_CONFIG_ALWAYS_COPY | \
	 HRS_CONFIG_SHARED_RINGS)
#define QUIET_TICKS 20
#define THROTTLED_PERIODS_A_TICK 100
#define SWEEP_EVERY_NS (280 * NSEC_PER_MSEC)

/* Ticks slow down while they find nothing new: a target that sleeps should cost next to nothing. */
static unsigned long until_next_tick(struct hrs_recording *rec, const struct hrs_stats *stats,
				     bool swept)
{
	/* The ticks also read the open waits, which must be known within a second. */
	u64 longest_ns = hrs_records_waits(&rec->ctx) ? NSEC_PER_SEC / 4 : 3 * NSEC_PER_SEC;
	/* A cap on the cost that leaves few samples leaves little for reading them, too. */
	u64 throttled_ns = min_t(
		u64, (u64)READ_ONCE(rec->ctx.min_period_ns) * THROTTLED_PERIODS_A_TICK, longest_ns);
	unsigned long usual =
		max(msecs_to_jiffies(rec->ctx.config.flush_ms), nsecs_to_jiffies(throttled_ns));

	if (stats->samples != rec->samples_at_tick || stats->cpu_ns != rec->cpu_ns_at_tick)
		rec->quiet_ticks = 0;
	else if (rec->quiet_ticks < QUIET_TICKS)
		rec->quiet_ticks++;
	rec->samples_at_tick = stats->samples;
	rec->cpu_ns_at_tick = stats->cpu_ns;

	/* An unfinished sweep waits only for the reader to make room. */
	if (!swept)
		return rec->quiet_ticks < QUIET_TICKS ? 1 : usual;
	return rec->quiet_ticks < QUIET_TICKS ? usual : max_t(unsigned long, usual, HZ);
}

/* Does the periodic work, and finishes a recording that has been stopped, which can take a while. */
static void tick(struct work_struct *work)
{
	struct hrs_recording *rec = container_of(work, struct hrs_recording, tick.work);
	bool ended = READ_ONCE(rec->ctx.end_ns) != U64_MAX, swept = true;
	struct hrs_stats stats = {};

	hrs_reader_stats(&rec->reader, &stats);
	if (hrs_records_waits(&rec->ctx) && (ended || stats.end_ns >= rec->next_sweep_ns)) {
		swept = hrs_sweep(&rec->targets.cpus.samplers->waits, ended,
				  stats.lost != rec->lost_at_sweep);
		rec->next_sweep_ns = swept ? stats.end_ns + SWEEP_EVERY_NS : 0;
	}
	if (swept)
		rec->lost_at_sweep = stats.lost;
	if (ended && swept) {
		hrs_cpus_refresh(&rec->targets.cpus, false);
		/* Pairs with begin_lap(), which must see the last records once it sees this. */
		smp_store_release(&rec->ctx.wakeup.finished, true);
		wake_up_interruptible(&rec->ctx.wakeup.waiters);
		return;
	}
	/* An ioctl that holds the lock may be waiting for a target; the next tick will do. */
	if (mutex_trylock(&rec->spaces.lock)) {
		hrs_address_spaces_reap(&rec->spaces);
		mutex_unlock(&rec->spaces.lock);
	}
	hrs_pool_retry(&rec->targets.cpus.pool);
	hrs_wakeup_flush(&rec->ctx.wakeup);
	queue_delayed_work(system_dfl_wq, &rec->tick, until_next_tick(rec, &stats, swept));
}

struct hrs_recording *hrs_recording_create(bool kernel_stacks)
{
	struct hrs_recording *rec = kzalloc(sizeof(*rec), GFP_KERNEL_ACCOUNT);

	if (!rec)
		return NULL;
	rec->targets.scope.ctx = &rec->ctx;
	if (!zalloc_cpumask_var(&rec->ctx.cpu_mask, GFP_KERNEL) ||
	    hrs_cpus_init(&rec->targets.cpus, &rec->targets.scope, &rec->spaces)) {
		free_cpumask_var(rec->ctx.cpu_mask);
		kfree(rec);
		return NULL;
	}
	rec->ctx.kernel_stacks = kernel_stacks;
	rec->ctx.pid_ns = get_pid_ns(task_active_pid_ns(current));
	rec->ctx.start_ns = U64_MAX;
	rec->ctx.end_ns = U64_MAX;
	mutex_init(&rec->lock);
	mutex_init(&rec->spaces.lock);
	INIT_DELAYED_WORK(&rec->tick, tick);
	hrs_tables_init(&rec->spaces.tables);
	hrs_wakeup_init(&rec->ctx.wakeup);
	rec->reader = (struct hrs_reader){ &rec->targets.scope, &rec->targets.cpus.samplers->cpu,
					   &rec->targets.cpus.pool, &rec->spaces.tables };
	mutex_init(&rec->reader.lock);
	return rec;
}

/*
 * The file is gone, so no ioctl or read is running. What else can touch the recording ends in
 * this order, each before what it could start:
 *  - the tick goes first, since its sweep counts on the probes to keep threads off their CPUs;
 *  - probes arm timers and queue irq_works and the targets' work;
 *  - that work arms timers, and both queue the pool's workers;
 *  - timers and the waits' irq_works schedule the tasklets;
 *  - all three write to rings and queue the reader's irq_work.
 * The address spaces' notifiers touch only their own space, which outlives them.
 */
void hrs_recording_destroy(struct hrs_recording *rec)
{
	if (rec->ctx.phase != HRS_OPENED) {
		cancel_delayed_work_sync(&rec->tick);
		hrs_probes_unregister(&rec->targets);
		cancel_work_sync(&rec->targets.moved);
		WRITE_ONCE(rec->ctx.phase, HRS_STOPPED);
		hrs_cpus_detach(&rec->targets.cpus);
	}
	irq_work_sync(&rec->ctx.wakeup.irq_work);
	cancel_work_sync(&rec->ctx.wakeup.work);
	/*
	 * An irq_work can count as done while an interrupt still uses it: on PREEMPT_RT, and when a
	 * second CPU has run it meanwhile.
	 */
	synchronize_rcu();
	hrs_address_spaces_deinit(&rec->spaces);
	hrs_targets_deinit(&rec->targets);
	hrs_cpus_free_buffers(&rec->targets.cpus);
	free_percpu(rec->targets.cpus.samplers);
	free_cpumask_var(rec->ctx.cpu_mask);
	put_pid_ns(rec->ctx.pid_ns);
	kfree(rec);
}

static bool config_is_valid(const struct hrs_config *config)
{
	u32 ring = config->ring_bytes;

	if (ring && (!is_power_of_2(ring) || ring < HRS_MIN_RING_BYTES || ring > hrs_ring_kb << 10))
		return false;
	return !config->reserved && !(config->flags & ~KNOWN_FLAGS) &&
	       config->flags & (HRS_CONFIG_RUNNING | HRS_CONFIG_WAITING) &&
	       config->scope <= HRS_SCOPE_CGROUP && config->max_depth &&
	       config->max_depth <= HRS_MAX_USER_DEPTH && config->flush_ms >= 10 &&
	       config->flush_ms <= 10000;
}

static int take_cpu_mask(struct cpumask *mask, const struct hrs_config *config)
{
	if (!config->cpu_mask) {
		cpumask_copy(mask, cpu_possible_mask);
		return 0;
	}
	cpumask_clear(mask);
	if (copy_from_user(cpumask_bits(mask), u64_to_user_ptr(config->cpu_mask),
			   min_t(size_t, config->cpu_mask_bytes, cpumask_size())))
		return -EFAULT;
	return cpumask_and(mask, mask, cpu_possible_mask) ? 0 : -ENODEV;
}

int hrs_recording_configure(struct hrs_recording *rec, const struct hrs_config *config)
{
	int err;

	if (!config_is_valid(config))
		return -EINVAL;
	if (config->period_ns < NSEC_PER_SEC / hrs_max_freq ||
	    config->period_ns > HRS_MAX_PERIOD_NS)
		return -ERANGE;
	err = take_cpu_mask(rec->ctx.cpu_mask, config);
	if (err)
		return err;

	rec->ctx.config = *config;
	if (!config->ring_bytes)
		rec->ctx.config.ring_bytes = hrs_ring_kb << 10;
	rec->ctx.room_needed = sizeof(struct hrs_wait) + sizeof(struct hrs_interp_stack) +
			       sizeof(struct hrs_file_section) + HRS_MAX_FILE_NAME +
			       (HRS_MAX_KERNEL_DEPTH + config->max_depth) * sizeof(u64);
	/* Counted in instructions, the probes do about that many times what reading the clock does. */
	rec->reader.switch_cost_ns = hrs_clock_cost_ns() * (hrs_records_waits(&rec->ctx) ? 3 : 2);
	rec->ctx.grid.seed = get_random_u64();
	rec->ctx.grid.jitter_mask = config->flags & HRS_CONFIG_NO_JITTER ? 0 : U64_MAX;

	err = hrs_targets_init(&rec->targets);
	if (err)
		return err;
	err = hrs_cpus_attach(&rec->targets.cpus);
	if (err)
		goto drop_targets;
	err = hrs_probes_register(&rec->targets);
	if (err)
		goto detach;
	hrs_targets_scan(&rec->targets);
	/* Pairs with hrs_reader_is_ready(). */
	smp_store_release(&rec->ctx.phase, HRS_CONFIGURED);
	return 0;

detach:
	cancel_work_sync(&rec->targets.moved);
	hrs_cpus_detach(&rec->targets.cpus);
drop_targets:
	hrs_cpus_free_buffers(&rec->targets.cpus);
	hrs_targets_deinit(&rec->targets);
	return err;
}

int hrs_recording_start(struct hrs_recording *rec)
{
	if (rec->ctx.phase != HRS_CONFIGURED)
		return -EBADFD;
	hrs_pool_await_growth(&rec->targets.cpus.pool);
	WRITE_ONCE(rec->ctx.start_ns, hrs_now());
	/* Pairs with hrs_reader_stats(). */
	smp_store_release(&rec->ctx.phase, HRS_STARTED);
	hrs_cpus_refresh(&rec->targets.cpus, false);
	queue_delayed_work(system_dfl_wq, &rec->tick, msecs_to_jiffies(rec->ctx.config.flush_ms));
	return 0;
}

int hrs_recording_stop(struct hrs_recording *rec)
{
	if (rec->ctx.phase != HRS_STARTED)
		return -EBADFD;
	WRITE_ONCE(rec->ctx.end_ns, hrs_now());
	WRITE_ONCE(rec->ctx.phase, HRS_STOPPED);
	hrs_cpus_refresh(&rec->targets.cpus, false);
	mod_delayed_work(system_dfl_wq, &rec->tick, 0);
	return 0;
}
