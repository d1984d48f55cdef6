// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/source.h"

#include <hrsampler/x86/step.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/module/decoder.h"
#include "capture/module/drain.h"
#include "capture/module/interpreters.h"
#include "capture/module/uploads.h"

_Static_assert(MAX_PERIOD_NS == HRS_MAX_PERIOD_NS, "the longest period");

struct module_source {
	struct source source;
	struct record_decoder decoder;
	struct device device;
	struct hrs_config config;
	struct watcher *watcher;
	struct drain *drain;
	struct uploads uploads;
	struct interpreters interpreters;
};

static struct module_source *module_of(struct source *source)
{
	return (struct module_source *)source;
}

static int configure(struct module_source *module, const struct source_setup *setup,
		     struct error *err)
{
	static const u32 scopes[] = {
		[TARGET_SYSTEM] = HRS_SCOPE_ALL,
		[TARGET_USER_THREADS] = HRS_SCOPE_USER_THREADS,
		[TARGET_KERNEL_THREADS] = HRS_SCOPE_KERNEL_THREADS,
		[TARGET_CGROUP] = HRS_SCOPE_CGROUP,
	};
	const struct source_targets *targets = setup->targets;

	module->config = (struct hrs_config){
		.flags = (setup->mode != MODE_OFFCPU ? HRS_CONFIG_RUNNING : 0) |
			 (setup->mode != MODE_CPU ? HRS_CONFIG_WAITING : 0) |
			 (setup->no_jitter ? HRS_CONFIG_NO_JITTER : 0) |
			 (setup->unwind == UNWIND_CHECK ? HRS_CONFIG_ALWAYS_COPY : 0),
		.scope = targets->processes.count ? HRS_SCOPE_TARGETS : scopes[targets->kind],
		.cgroup_fd = targets->cgroup_fd,
		.period_ns = setup->period_ns,
		.max_depth = setup->max_depth,
		.flush_ms = setup->read_every_ms,
		.cpu_mask = (uintptr_t)setup->cpus,
		.cpu_mask_bytes = setup->cpus ? MAX_CPUS / 8 : 0,
	};
	return device_configure(&module->device, &module->config, err);
}

static int add_targets(struct device *device, const struct source_targets *targets,
		       struct error *err)
{
	u32 flags = 0;

	if (targets->kind != TARGET_THREADS)
		flags = HRS_TARGET_THREADS | (targets->no_inherit ? 0 : HRS_TARGET_CHILDREN);
	if (targets->kind == TARGET_COMMAND)
		flags |= HRS_TARGET_FROM_EXEC;
	array_for_each(id, targets->ids) {
		if (device_add_target(device, *id, flags, err))
			return -1;
	}
	return 0;
}

static void list_warnings(struct module_source *module, enum unwind_choice unwind)
{
	const char **warning = module->source.warnings;

	if (!module->source.has_kernel_stacks)
		*warning++ =
			"kernel frames are withheld: they need CAP_SYSLOG, and a kernel that is not locked down for confidentiality";
	if (module->device.features.timer_resolution_ns > NS_PER_US)
		*warning++ =
			"this kernel's timers fire only on its tick, so samples are missed and fall in step with it; boot without highres=off";
	if (!module->source.walks && unwind != UNWIND_COPY)
		*warning =
			"the loaded module takes other unwind tables, so every stack is copied; load the module that was built with this hrsample";
}

static int attach(struct source *source, const struct source_setup *setup, struct error *err)
{
	struct module_source *module = module_of(source);

	if (configure(module, setup, err))
		return -1;
	source->walks = setup->unwind != UNWIND_COPY &&
			module->device.features.table_format == HRS_TABLE_FORMAT;
	source->period_ns = setup->period_ns;
	list_warnings(module, setup->unwind);
	device_name_kernel(&module->device, setup->kernel);
	module->interpreters.runtimes = setup->runtimes;
	module->watcher = watcher_start(
		setup->binaries, setup->targets,
		(struct mapping_hook){ interpreters_note_mapping, &module->interpreters }, false);
	if (add_targets(&module->device, setup->targets, err))
		return -1;
	watcher_follow_targets(module->watcher, setup->targets);
	return 0;
}

static int start(struct source *source, struct error *err)
{
	struct module_source *module = module_of(source);

	if (device_start(&module->device, err))
		return -1;
	module->drain = drain_start(module->device.fd, module->watcher, err);
	if (!module->drain)
		return -1;
	source->drain_method = drain_method(module->drain);
	return 0;
}

static int wait_for_block(struct source *source, struct error *err)
{
	struct module_source *module = module_of(source);
	const struct block *block;

	if (cursor_left(&module->decoder.records))
		return 1;
	block = drain_next(module->drain);
	if (!block)
		return drain_result(module->drain, err);
	module->decoder.records = cursor_over(block->bytes, block->size);
	return 1;
}

static __attribute__((noinline)) enum event_kind next_of_any_kind(struct module_source *module,
								  union raw_event *event)
{
	enum event_kind kind = decoder_next(&module->decoder, event);

	if (kind != EVENT_HORIZON)
		return kind;
	event->horizon.stats.changes_lost = watcher_lost(module->watcher);
	if (!module->decoder.live_threads && module->config.scope == HRS_SCOPE_TARGETS)
		device_stop(&module->device);
	return kind;
}

static enum event_kind next(struct source *source, union raw_event *event)
{
	struct module_source *module = module_of(source);

	if (likely(decoder_take_plain_sample(&module->decoder, &event->sample)))
		return EVENT_SAMPLE;
	return next_of_any_kind(module, event);
}

static void take_changes(struct source *source, struct changes *changes)
{
	watcher_take(module_of(source)->watcher, changes);
}

static void take_feedback(struct source *source, const struct feedback *feedback)
{
	struct module_source *module = module_of(source);

	switch (feedback->kind) {
	case FEEDBACK_UNWOUND:
		interpreters_note_stack(&module->interpreters, feedback);
		if (source->walks && feedback->unwound->is_whole)
			uploads_learn(&module->uploads, feedback->unwound);
		if (source->walks && feedback->sample->user_stack == RAW_USER_NO_TABLE)
			uploads_note_stack(&module->uploads, feedback);
		break;
	case FEEDBACK_WRONG_RULE:
		uploads_mend(&module->uploads, feedback->patch);
		break;
	case FEEDBACK_UNKNOWN_CODE:
		watcher_follow(module->watcher, feedback->pid, feedback->since_ns);
		break;
	case FEEDBACK_PROCESS_GONE:
		watcher_forget(module->watcher, feedback->pid);
		break;
	case FEEDBACK_BINARY_UNUSED:
		uploads_forget(&module->uploads, feedback->binary);
		break;
	}
}

static void get_stats(struct source *source, struct source_stats *stats)
{
	struct hrs_stats own;

	device_stats(&module_of(source)->device, &own);
	*stats = decode_stats(&own);
	stats->changes_lost = watcher_lost(module_of(source)->watcher);
}

static void throttle(struct source *source, u64 period_ns)
{
	device_throttle(&module_of(source)->device, period_ns);
}

static void hurry(struct source *source)
{
	device_flush(&module_of(source)->device);
}

static void stop(struct source *source)
{
	device_stop(&module_of(source)->device);
}

static void close_source(struct source *source)
{
	struct module_source *module = module_of(source);

	if (module->drain)
		stop(source);
	drain_destroy(module->drain);
	watcher_destroy(module->watcher);
	device_close(&module->device);
	uploads_free(&module->uploads);
	free(module);
}

struct source *module_source_open(bool *is_absent, struct error *err)
{
	static const struct source_ops ops = {
		.attach = attach,
		.start = start,
		.wait = wait_for_block,
		.next = next,
		.take_changes = take_changes,
		.feedback = take_feedback,
		.stats = get_stats,
		.throttle = throttle,
		.hurry = hurry,
		.stop = stop,
		.close = close_source,
	};
	struct module_source *module;
	struct device device;

	if (device_open(&device, is_absent, err))
		return NULL;
	module = xcalloc(1, sizeof(*module));
	module->device = device;
	module->uploads.device = module->interpreters.device = &module->device;
	module->source = (struct source){
		.ops = &ops,
		.kind = CAPTURE_MODULE,
		.default_hz = device.features.default_freq,
		.max_hz = device.features.max_freq,
		.nr_cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.has_kernel_stacks = device.features.features & HRS_FEATURE_KERNEL_STACKS,
	};
	return &module->source;
}
