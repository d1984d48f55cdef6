// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/pipeline.h"

#include "base/clock.h"
#include "pipeline/stacks.h"
#include "pipeline/wait_kind.h"

/* A record may still be in the making on another CPU when the rings are found empty. */
#define HORIZON_LAG_NS (500 * NS_PER_MS)
#define COLLECT_EVERY_NS NS_PER_SEC
/* A file is let go at the second look after the one that finds it unmapped: within 10 s in all. */
#define LOOK_AT_FILES_EVERY_NS (2 * NS_PER_SEC)
#define UNUSED_FOR_NS (3 * NS_PER_SEC)
#define RESCAN_EVERY_NS NS_PER_SEC

struct pipeline {
	struct pipeline_setup setup;
	struct processes processes;
	struct threads threads;
	struct wait_kinds wait_kinds;
	struct changes changes;
	struct address_space *last_space;
	u64 next_collection_ns, next_release_ns;
	struct stacks stacks;
};

struct pipeline *pipeline_create(const struct pipeline_setup *setup)
{
	struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline));
	struct stacks *stacks = &pipeline->stacks;

	pipeline->setup = *setup;
	pipeline->threads.writer = setup->writer;
	pipeline->threads.start_ns = setup->start_ns;
	pipeline->threads.filter = setup->thread_filter;
	stacks->writer = setup->writer;
	stacks->frames = frames_create(setup->writer, setup->kernel, setup->naming);
	stacks->account = setup->account;
	stacks->unwinder = unwinder_create();
	stacks->uploads.device = setup->device;
	stacks->runtimes = setup->runtimes;
	stacks->interpreted = interpreted_create(setup->runtimes, setup->writer);
	stacks->uses_walk = setup->uses_walk;
	stacks->max_depth = setup->max_depth;
	pipeline->wait_kinds.frames = stacks->frames;
	return pipeline;
}

struct frames *pipeline_frames(struct pipeline *pipeline)
{
	return pipeline->stacks.frames;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	frames_destroy(pipeline->stacks.frames);
	interpreted_destroy(pipeline->stacks.interpreted);
	merge_cache_free(&pipeline->stacks.merged);
	unwinder_destroy(pipeline->stacks.unwinder);
	uploads_free(&pipeline->stacks.uploads);
	map_free(&pipeline->wait_kinds.by_kernel_address);
	threads_free(&pipeline->threads);
	processes_free(&pipeline->processes);
	array_free(&pipeline->changes);
	free(pipeline);
}

static void apply_change(struct pipeline *pipeline, const struct change *change)
{
	struct processes *processes = &pipeline->processes;

	switch (change->kind) {
	case CHANGE_MAPPING:
		processes_map(processes, change->pid, &change->mapping);
		break;
	case CHANGE_FORK:
		processes_fork(processes, change->other, change->pid, change->time_ns);
		break;
	case CHANGE_EXEC:
		processes_begin(processes, change->pid, change->time_ns);
		break;
	case CHANGE_THREAD_EXIT:
		threads_note_exit(&pipeline->threads, change->other, change->time_ns);
		if (change->other == change->pid)
			processes_note_leader_exit(processes, change->pid, change->time_ns);
		break;
	case CHANGE_THREAD_NAME:
		threads_note_name(&pipeline->threads, change->other, change->name, change->time_ns);
		free(change->name);
		break;
	case CHANGE_KERNEL_CODE:
		frames_kernel_code_changed(pipeline->stacks.frames, change->mapping.start,
					   change->mapping.end - change->mapping.start,
					   change->name, change->time_ns);
		free(change->name);
		break;
	}
}

/* Code is reported before it can run, so this covers every sample that has been read. */
static void catch_up(struct pipeline *pipeline)
{
	watcher_take(pipeline->setup.watcher, &pipeline->changes);
	array_for_each(change, &pipeline->changes)
		apply_change(pipeline, change);
	pipeline->last_space = NULL;
}

/* perf has no word for mremap, nor for a process that joined the targets unseen. */
static void rescan(struct pipeline *pipeline, u32 pid, u64 since_ns)
{
	watcher_follow(pipeline->setup.watcher, pid, since_ns);
	catch_up(pipeline);
}

static __attribute__((noinline)) struct address_space *find_space(struct pipeline *pipeline,
								  const struct hrs_sample *raw)
{
	struct processes *processes = &pipeline->processes;
	struct address_space *newest = map_get_pointer(&processes->by_pid, raw->pid), *space;

	if (!newest) {
		/* Its exit may have gone unseen too. */
		processes_begin(processes, raw->pid, 0)->leader_exit_ns = raw->time_ns;
		rescan(pipeline, raw->pid, 0);
	}
	space = processes_find(processes, raw->pid, raw->time_ns);
	if (space == newest)
		pipeline->last_space = space;
	return space;
}

static inline struct stack_result resolve(struct pipeline *pipeline, const struct hrs_sample *raw,
					  struct live_thread *thread)
{
	struct address_space *space = pipeline->last_space;
	struct stack_result result = { 0 };

	if (unlikely(!space || space->pid != raw->pid || space->from_ns > raw->time_ns))
		space = raw->nr_user ? find_space(pipeline, raw) : NULL;
	if (unlikely(raw->flags & HRS_SAMPLE_INTERPRETED))
		interpreted_read(pipeline->stacks.interpreted, raw, space, &pipeline->threads,
				 thread);
	if (likely(thread->is_wanted))
		result = stacks_resolve(&pipeline->stacks, raw, thread, space);
	else
		stacks_pass_over(&pipeline->stacks, raw, space);
	if (unlikely(pipeline->stacks.met_unknown_code)) {
		pipeline->stacks.met_unknown_code = false;
		if (space && space == pipeline->last_space &&
		    raw->time_ns >= space->next_rescan_ns) {
			space->next_rescan_ns = raw->time_ns + RESCAN_EVERY_NS;
			rescan(pipeline, raw->pid, raw->time_ns);
		}
	}
	return result;
}

static inline void write_sample(struct pipeline *pipeline, struct sample *sample,
				const struct stack_result *stack)
{
	u64 *count = pipeline->setup.account->count, start_ns = pipeline->setup.start_ns;

	sample->time_ns = max_u64(sample->time_ns, start_ns) - start_ns;
	sample->stack = stack->stack;
	sample->flags |= stack->flags;
	writer_add_sample(pipeline->setup.writer, sample);
	if (!account_count_sample(pipeline->setup.account, sample))
		return;
	count[stack->path]++;
	if (unlikely(stack->path == COUNT_PATH_COPY))
		count[stack->reason]++;
}

static inline struct live_thread *thread_of(struct pipeline *pipeline, const struct hrs_sample *raw)
{
	struct threads *threads = &pipeline->threads;

	return threads_get(threads, &threads->last, raw->pid, raw->tid, raw->comm, raw->time_ns);
}

static inline u64 missed_ns_of(const struct hrs_sample *raw)
{
	return raw->record.fixed_size >= sizeof(struct hrs_late_sample) ?
		       ((const struct hrs_late_sample *)raw)->missed_ns :
		       0;
}

static void on_sample(struct pipeline *pipeline, const struct hrs_sample *raw)
{
	struct live_thread *thread = thread_of(pipeline, raw);
	struct stack_result stack = resolve(pipeline, raw, thread);
	struct sample sample = { .time_ns = raw->time_ns,
				 .weight_ns = raw->weight_ns,
				 .thread = thread->index,
				 .cpu = raw->cpu };

	if (unlikely(!thread->is_wanted)) {
		u64 *count = pipeline->setup.account->count;

		count[COUNT_FILTERED_SAMPLES]++;
		count[COUNT_FILTERED_NS] += raw->weight_ns + missed_ns_of(raw);
		return;
	}
	if (likely(raw->weight_ns))
		write_sample(pipeline, &sample, &stack);
	if (unlikely(missed_ns_of(raw))) {
		sample.time_ns = raw->time_ns;
		sample.weight_ns = missed_ns_of(raw);
		sample.flags = SAMPLE_MISSED;
		write_sample(pipeline, &sample, &stack);
	}
}

static void on_lost(struct pipeline *pipeline, const struct hrs_lost *lost)
{
	static const char unknown[COMM_SIZE] = LOST_LABEL;
	const u64 weights[STATE_COUNT] = { [STATE_RUNNING] = lost->running_ns,
					   [STATE_RUNNABLE] = lost->runnable_ns,
					   [STATE_LOST_WAIT] = lost->blocked_ns };
	struct threads *threads = &pipeline->threads;
	struct live_thread *thread = threads_get(threads, &threads->last, lost->pid, lost->tid,
						 lost->tid ? lost->comm : unknown, lost->start_ns);

	if (lost->tid && !thread->is_wanted) {
		pipeline->setup.account->count[COUNT_FILTERED_NS] += lost->running_ns;
		return;
	}
	for (enum state state = 0; state < STATE_COUNT; state++) {
		struct sample sample = { .time_ns = lost->start_ns,
					 .weight_ns = weights[state],
					 .duration_ns = lost->end_ns - lost->start_ns,
					 .thread = threads_index(threads, thread),
					 .cpu = lost->cpu,
					 .state = state,
					 .flags = SAMPLE_LOST };
		struct stack_result none = { .stack =
						     writer_intern_stack(pipeline->setup.writer,
									 &thread->trail, NULL, 0) };

		if (sample.weight_ns)
			write_sample(pipeline, &sample, &none);
	}
}

static u32 waker_of(struct pipeline *pipeline, const struct hrs_wait *wait)
{
	struct threads *threads = &pipeline->threads;

	if (wait->flags & HRS_WAIT_WOKEN_BY_INTERRUPT)
		return WAKER_INTERRUPT;
	if (!(wait->flags & HRS_WAIT_WOKEN_BY_THREAD))
		return WAKER_NONE;
	return WAKER_THREAD + threads_index(threads, threads_get(threads, &threads->last_waker,
								 wait->waker_pid, wait->waker_tid,
								 wait->waker_comm, wait->woken_ns));
}

/* Where in the wait for a CPU its throttled part lay is not known. Most such waits begin with it. */
static void write_runnable(struct pipeline *pipeline, const struct hrs_wait *wait,
			   struct sample sample, const struct stack_result *stack)
{
	u64 length_ns = wait->sample.time_ns - wait->woken_ns;
	bool is_open = wait->flags & HRS_WAIT_OPEN;
	struct sample throttled = sample;

	sample.state =
		is_open && wait->throttled_ns > length_ns / 2 ? STATE_THROTTLED : STATE_RUNNABLE;
	sample.flags = is_open ? SAMPLE_OPEN : 0;
	sample.time_ns = wait->woken_ns;
	sample.weight_ns = wait->runnable_weight_ns;
	sample.duration_ns = is_open ? 0 : length_ns;
	if (unlikely(wait->throttled_weight_ns)) {
		throttled.state = STATE_THROTTLED;
		throttled.time_ns = wait->woken_ns;
		throttled.weight_ns = wait->throttled_weight_ns;
		throttled.duration_ns = wait->throttled_ns;
		sample.time_ns += wait->throttled_ns;
		sample.weight_ns -= wait->throttled_weight_ns;
		sample.duration_ns -= wait->throttled_ns;
		write_sample(pipeline, &throttled, stack);
		if (!sample.weight_ns)
			return;
	}
	write_sample(pipeline, &sample, stack);
}

/* One record can hold three samples: blocked, throttled, and then runnable. */
static void on_wait(struct pipeline *pipeline, const struct hrs_wait *wait)
{
	const struct hrs_sample *raw = &wait->sample;
	struct live_thread *thread = thread_of(pipeline, raw);
	struct stack_result stack = resolve(pipeline, raw, thread);
	const struct sample common = { .time_ns = wait->start_ns,
				       .thread = thread->index,
				       .cpu = raw->cpu };
	bool is_open = wait->flags & HRS_WAIT_OPEN;
	/* Such a record is there to open a long wait, or to close it. */
	bool is_weightless = !wait->blocked_weight_ns && !wait->runnable_weight_ns;
	bool was_blocked = wait->flags & HRS_WAIT_BLOCKED;
	struct sample sample = common;

	if (!thread->is_wanted)
		return;
	if (wait->blocked_weight_ns || (is_weightless && was_blocked)) {
		sample.state = wait_kind(&pipeline->wait_kinds, wait, kernel_frames_of(raw));
		if (unlikely(raw->flags & HRS_SAMPLE_INTERPRETED))
			sample.state = interpreted_wait_kind(pipeline->stacks.interpreted, wait,
							     sample.state);
		sample.flags = is_open ? SAMPLE_OPEN : 0;
		sample.weight_ns = wait->blocked_weight_ns;
		sample.duration_ns = is_open ? 0 : wait->woken_ns - wait->start_ns;
		sample.waker = waker_of(pipeline, wait);
		write_sample(pipeline, &sample, &stack);
	}
	if (wait->runnable_weight_ns || (is_weightless && !was_blocked))
		write_runnable(pipeline, wait, common, &stack);
}

/* A file that nobody has mapped for a while is let go, since our mapping pins it and its mount. */
static void release_unused_binaries(struct pipeline *pipeline)
{
	u64 now = monotonic_ns();
	struct binary *binary;

	if (now < pipeline->next_release_ns)
		return;
	pipeline->next_release_ns = now + LOOK_AT_FILES_EVERY_NS;
	/* After this, only mappings from later than now can still be on their way. */
	catch_up(pipeline);
	processes_keep_binaries(&pipeline->processes, now);
	while (now > UNUSED_FOR_NS &&
	       (binary = binaries_take_unused(pipeline->setup.binaries, now - UNUSED_FOR_NS))) {
		unwinder_forget(pipeline->stacks.unwinder, binary);
		uploads_forget(&pipeline->stacks.uploads, binary);
		frames_retire_binary(pipeline->stacks.frames, binary);
	}
}

static void forget_process(void *context, u32 pid)
{
	struct pipeline *pipeline = context;

	watcher_forget(pipeline->setup.watcher, pid);
	frames_forget_process(pipeline->stacks.frames, pid);
}

static void on_drained(struct pipeline *pipeline, const struct hrs_drained *drained)
{
	u64 horizon_ns = max_u64(drained->time_ns, HORIZON_LAG_NS) - HORIZON_LAG_NS;

	if (drained->time_ns < pipeline->next_collection_ns)
		return;
	pipeline->next_collection_ns = drained->time_ns + COLLECT_EVERY_NS;
	processes_collect(&pipeline->processes, horizon_ns, monotonic_ns(), forget_process,
			  pipeline);
	interpreted_collect(pipeline->stacks.interpreted, horizon_ns);
	threads_collect(&pipeline->threads, horizon_ns);
	release_unused_binaries(pipeline);
	pipeline->last_space = NULL;
}

static bool holds_sample(const struct hrs_record *record, size_t fixed_size)
{
	const struct hrs_sample *raw = (const void *)record;

	return record->fixed_size >= fixed_size && raw->nr_kernel <= HRS_MAX_KERNEL_DEPTH &&
	       raw->nr_user <= HRS_MAX_USER_DEPTH &&
	       record->fixed_size + (raw->nr_kernel + raw->nr_user) * sizeof(u64) <= record->size;
}

const struct hrs_drained *pipeline_feed(struct pipeline *pipeline, struct cursor *records)
{
	const u8 *at = records->at, *end = records->end;

	catch_up(pipeline);
	records->at = end;
	while (at < end) {
		const struct hrs_record *record = (const void *)at;

		if (unlikely(record->size < sizeof(*record) || record->size > (size_t)(end - at)))
			break;
		at += record->size;
		if (likely(record->type == HRS_RECORD_SAMPLE &&
			   holds_sample(record, sizeof(struct hrs_sample)))) {
			on_sample(pipeline, (const void *)record);
		} else if (record->type == HRS_RECORD_WAIT &&
			   holds_sample(record, sizeof(struct hrs_wait))) {
			on_wait(pipeline, (const void *)record);
		} else if (record->type == HRS_RECORD_LOST &&
			   record->size >= sizeof(struct hrs_lost)) {
			on_lost(pipeline, (const void *)record);
		} else if (record->type == HRS_RECORD_DRAINED &&
			   record->size >= record->fixed_size + sizeof(struct hrs_stats)) {
			on_drained(pipeline, (const void *)record);
			records->at = at;
			return (const void *)record;
		}
	}
	return NULL;
}

void pipeline_finish(struct pipeline *pipeline)
{
	catch_up(pipeline);
	threads_finish(&pipeline->threads);
	interpreted_collect(pipeline->stacks.interpreted, 0);
	frames_finish(pipeline->stacks.frames);
}
