// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/pipeline.h"

#include "base/clock.h"
#include "pipeline/runtime_jit.h"
#include "pipeline/upkeep.h"

#define VM_STACKS_PER_FEEDBACK 16

/* What the samples that come of one raw sample have in common. */
struct resolved {
	struct interned_stack interned;
	struct user_stack user;
	const struct runtime_frames *runtime; /* or NULL */
	struct address_space *space; /* or NULL */
};

struct pipeline *pipeline_create(const struct pipeline_setup *setup)
{
	struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline));
	struct stacks *stacks = &pipeline->stacks;

	pipeline->setup = *setup;
	pipeline->threads.sink = setup->sink;
	pipeline->threads.start_ns = setup->start_ns;
	pipeline->threads.filter = setup->thread_filter;
	pipeline->threads.whole_titles = setup->full_command;
	pipeline->reasons.threads = &pipeline->threads;
	pipeline->objects.sink = setup->sink;
	pipeline->objects.sockets = &pipeline->reasons.holders.sockets;
	stacks->sink = setup->sink;
	stacks->frames = frames_create(setup->sink, setup->kernel, setup->naming);
	stacks->account = setup->account;
	stacks->interpreted = interpreted_create(setup->runtimes, setup->sink);
	stacks->max_depth = setup->max_depth;
	stacks->checks_rules = setup->source->walks;
	pipeline->copies.unwinder = unwinder_create();
	stacks->unwinder = pipeline->copies.unwinder;
	pipeline->parked =
		(struct parked){ stacks, &pipeline->copies, &pipeline->processes,
				 &pipeline->threads, .keeps_each_apart = setup->keeps_tasks_apart };
	pipeline->copies.account = setup->account;
	pipeline->copies.source_walks = setup->source->walks;
	pipeline->copies.max_depth = setup->max_depth;
	pipeline->load =
		(struct load){ setup->min_workers, setup->max_workers, monotonic_ns(), 0, 0 };
	pipeline->wait_kinds.frames = stacks->frames;
	vm_stacks_init(&pipeline->vm, setup->vms, setup->sink);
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
	lookahead_destroy(pipeline->lookahead);
	frames_destroy(pipeline->stacks.frames);
	interpreted_destroy(pipeline->stacks.interpreted);
	vm_stacks_deinit(&pipeline->vm);
	parked_deinit(&pipeline->parked);
	merge_cache_free(&pipeline->stacks.merged);
	unwinder_destroy(pipeline->copies.unwinder);
	map_free(&pipeline->wait_kinds.by_kernel_address);
	map_free(&pipeline->wait_kinds.clues_by_address);
	objects_free(&pipeline->objects);
	holders_free(&pipeline->reasons.holders);
	threads_free(&pipeline->threads);
	processes_free(&pipeline->processes);
	array_free(&pipeline->changes);
	array_free(&pipeline->late.section);
	map_free(&pipeline->late.votes_for_registers);
	free(pipeline);
}

static __attribute__((noinline)) void
explain_cut(struct pipeline *pipeline, const struct raw_sample *raw, struct resolved *stack)
{
	stack->interned.flags |= user_stack_why_cut(&stack->user, raw, stack->interned.flags)
				 << SAMPLE_CUT_SHIFT;
	if (pipeline->stacks.patch.binary)
		tell_source(pipeline, (struct feedback){ FEEDBACK_WRONG_RULE,
							 .patch = &pipeline->stacks.patch });
	pipeline->stacks.patch.binary = NULL;
}

static void intern(struct pipeline *pipeline, const struct raw_sample *raw,
		   struct live_thread *thread, struct address_space *space, struct resolved *stack)
{
	u16 flags = 0;

	if (!thread->is_wanted)
		return;
	if (space && space->unwinder)
		flags = vm_stacks_finish(&pipeline->vm, raw, space, &stack->user);
	if (stack->runtime)
		interpreted_note_lock(pipeline->stacks.interpreted, raw, &stack->user, space);
	stack->interned =
		stack->runtime && stack->user.depth ?
			stacks_intern_mixed(&pipeline->stacks, raw, &stack->user, stack->runtime,
					    thread, space) :
			stacks_intern(&pipeline->stacks, raw, &stack->user, thread, space);
	stack->interned.flags |= flags;
	if (stack->runtime && stack->runtime->lock.holds)
		stack->interned.flags |= SAMPLE_HOLDS_INTERPRETER_LOCK;
	if (unlikely(stack->interned.flags & SAMPLE_TRUNCATED))
		explain_cut(pipeline, raw, stack);
}

static const struct raw_sample *fit_late_frames(struct pipeline *pipeline,
						const struct raw_sample *raw,
						struct live_thread *thread,
						struct address_space *space, struct resolved *stack)
{
	const struct raw_sample *fitted = late_frames_fit(&pipeline->late, &pipeline->copies, raw,
							  stack->runtime, space, &stack->user);

	if (!fitted->interpreted)
		stack->runtime = NULL;
	else if (fitted->interpreted != raw->interpreted)
		stack->runtime = interpreted_read(pipeline->stacks.interpreted, fitted,
						  &pipeline->threads, thread);
	return fitted;
}

/* Stacks with a VM's frames are always copied, so they seldom tell the source anything new. */
static bool is_worth_feedback(struct pipeline *pipeline, const struct raw_sample *raw,
			      const struct unwound *unwound)
{
	return raw->flags & RAW_WANTS_FEEDBACK &&
	       (!unwound->has_own_frames || raw->interpreted ||
		!(pipeline->nr_vm_stacks++ % VM_STACKS_PER_FEEDBACK));
}

/* A helper's stack, or else "own". NULL if it has no use beyond a check of the source's walk. */
static const struct unwound *unwind_copy(struct pipeline *pipeline, const struct raw_sample *raw,
					 struct resolved *stack, struct unwound *own)
{
	struct copy_unwinder *copies = &pipeline->copies;
	const struct unwound *ready =
		pipeline->lookahead ? lookahead_stack(pipeline->lookahead, copies, stack->space) :
				      NULL;

	if (!ready)
		user_stack_unwind(copies, raw->copy, stack->space, raw->time_ns, false, own);
	return user_stack_finish(copies, raw, ready ?: own, &stack->user) ? ready ?: own : NULL;
}

static __attribute__((noinline)) void
unwind_and_intern(struct pipeline *pipeline, const struct raw_sample *raw,
		  struct live_thread *thread, struct address_space *space, struct resolved *stack)
{
	static const struct unwound empty;
	const struct unwound *unwound = &empty;
	struct unwound own;

	pipeline->load.copies++;
	if (thread->is_wanted)
		unwound = unwind_copy(pipeline, raw, stack, &own) ?: &empty;
	/* Also for a thread that is left out, or its stacks would go on being copied. */
	if (is_worth_feedback(pipeline, raw, unwound)) {
		vms_note_stack(pipeline->setup.vms, space, unwound);
		tell_source(pipeline, (struct feedback){ FEEDBACK_UNWOUND, .sample = raw,
							 .space = space, .unwound = unwound });
	}
	if (stack->runtime && thread->is_wanted)
		runtime_jit_mend(&pipeline->copies, raw, stack->runtime, space, &stack->user);
	if (raw->flags & RAW_INTERPRETED_LATE && stack->runtime && thread->is_wanted)
		raw = fit_late_frames(pipeline, raw, thread, space, stack);
	pipeline->stacks.is_from_copy = stack->user.frames == unwound->frames ||
					stack->user.frames == pipeline->copies.frames;
	intern(pipeline, raw, thread, space, stack);
	pipeline->stacks.is_from_copy = false;
	if (unwound->met_unknown_code)
		upkeep_note_unknown_code(pipeline, raw, space);
}

/* Nothing is interned for a thread that --thread leaves out. */
static void resolve(struct pipeline *pipeline, const struct raw_sample *raw,
		    struct live_thread *thread, struct address_space *space, struct resolved *stack)
{
	stack->space = space;
	stack->user = user_stack_of(raw, space);
	if (unlikely(space && space->unwinder))
		vm_stacks_begin(&pipeline->vm, raw, vm_of(space), &pipeline->threads, thread);
	/* This comes first, since the name that a runtime gives a thread decides whether it is wanted. */
	stack->runtime = unlikely(raw->interpreted) ?
				 interpreted_read(pipeline->stacks.interpreted, raw,
						  &pipeline->threads, thread) :
				 NULL;
	if (unlikely(raw->copy || raw->user_stack > RAW_USER_TOO_DEEP ||
		     raw->flags & RAW_WANTS_FEEDBACK) &&
	    stack->user.depth) {
		unwind_and_intern(pipeline, raw, thread, space, stack);
		return;
	}
	if (unlikely(stack->runtime))
		runtime_jit_mend(&pipeline->copies, raw, stack->runtime, space, &stack->user);
	intern(pipeline, raw, thread, space, stack);
}

static inline bool is_space_of(const struct address_space *space, const struct raw_sample *raw)
{
	return space && space->pid == raw->pid && space->from_ns <= raw->time_ns;
}

static __always_inline struct address_space *space_of(struct pipeline *pipeline,
						      const struct raw_sample *raw)
{
	struct address_space *space = pipeline->last_space;

	if (likely(is_space_of(space, raw)))
		return space;
	if (!raw->nr_user)
		return NULL;
	/* A server and its client take turns. */
	if (!is_space_of(pipeline->space_before, raw))
		return upkeep_find_space(pipeline, raw);
	pipeline->last_space = pipeline->space_before;
	pipeline->space_before = space;
	return pipeline->last_space;
}

static __always_inline void write_sample(struct pipeline *pipeline, struct sample *sample,
					 const struct resolved *stack)
{
	u64 *count = pipeline->setup.account->count, start_ns = pipeline->setup.start_ns;

	sample->time_ns = earlier_by(sample->time_ns, start_ns);
	sample->stack = stack->interned.stack;
	sample->flags |= stack->interned.flags;
	if (account_count_sample(pipeline->setup.account, sample)) {
		count[stack->user.path]++;
		if (unlikely(stack->user.path == COUNT_PATH_COPY))
			count[stack->user.reason]++;
	}
	sink_add_sample(pipeline->setup.sink, sample, stack->interned.trail);
}

static inline struct live_thread *thread_of(struct pipeline *pipeline, const struct raw_sample *raw)
{
	struct threads *threads = &pipeline->threads;

	return threads_get(threads, &threads->last, raw->pid, raw->tid, raw->comm, raw->time_ns);
}

static __always_inline void write_running(struct pipeline *pipeline, const struct raw_sample *raw,
					  const struct live_thread *thread, u64 weight_ns,
					  u16 flags, const struct resolved *stack)
{
	struct sample sample = { .time_ns = raw->time_ns,
				 .weight_ns = weight_ns,
				 .thread = thread->index,
				 .cpu = raw->cpu,
				 .flags = flags };

	if (likely(weight_ns))
		write_sample(pipeline, &sample, stack);
}

static __attribute__((noinline)) void on_any_sample(struct pipeline *pipeline,
						    const struct raw_sample *raw,
						    struct live_thread *thread,
						    struct address_space *space)
{
	u64 *count = pipeline->setup.account->count;
	struct resolved stack;

	resolve(pipeline, raw, thread, space, &stack);
	if (!thread->is_wanted) {
		count[COUNT_FILTERED_SAMPLES]++;
		count[COUNT_FILTERED_NS] += raw->weight_ns + raw->missed_ns;
		return;
	}
	write_running(pipeline, raw, thread, raw->weight_ns, 0, &stack);
	write_running(pipeline, raw, thread, raw->missed_ns, SAMPLE_MISSED, &stack);
}

/* A walk that seemed whole had a frame that the files gainsay. */
static __attribute__((noinline)) void on_cut_walk(struct pipeline *pipeline,
						  const struct raw_sample *raw,
						  const struct live_thread *thread,
						  struct interned_stack interned)
{
	struct resolved stack = { interned, .user = user_stack_of(raw, true) };

	explain_cut(pipeline, raw, &stack);
	write_running(pipeline, raw, thread, raw->weight_ns, 0, &stack);
}

/* Most samples are native, whole and on time, and need none of resolve(). */
static __always_inline void on_sample(struct pipeline *pipeline, const struct raw_sample *raw)
{
	struct live_thread *thread = thread_of(pipeline, raw);
	struct address_space *space = space_of(pipeline, raw);
	struct interned_stack interned;

	if (unlikely(!space || space->unwinder || !raw_is_walked_whole(raw) ||
		     (uintptr_t)raw->interpreted | (uintptr_t)raw->copy | raw->missed_ns ||
		     !thread->is_wanted)) {
		on_any_sample(pipeline, raw, thread, space);
		return;
	}
	interned = stacks_intern_walked(&pipeline->stacks, raw, thread, space);
	if (unlikely(interned.flags))
		on_cut_walk(pipeline, raw, thread, interned);
	else
		write_running(pipeline, raw, thread, raw->weight_ns, 0,
			      &(struct resolved){ interned, .user.path = COUNT_PATH_WALK });
}

static void on_lost(struct pipeline *pipeline, const struct raw_loss *lost)
{
	static const struct resolved no_stack;
	static const char unknown[COMM_SIZE] = LOST_LABEL;
	const u64 weights[STATE_COUNT] = { [STATE_RUNNING] = lost->running_ns,
					   [STATE_RUNNABLE] = lost->runnable_ns,
					   [STATE_LOST_WAIT] =
						   lost->is_unseen ? 0 : lost->blocked_ns,
					   [STATE_WAIT] = lost->is_unseen ? lost->blocked_ns : 0 };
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
					 .flags = lost->is_unseen ? SAMPLE_UNSEEN : SAMPLE_LOST };

		if (sample.weight_ns)
			write_sample(pipeline, &sample, &no_stack);
	}
}

/* Where in the wait for a CPU its throttled part lay is not known. Most such waits begin with it. */
static void write_runnable(struct pipeline *pipeline, const struct raw_sample *raw,
			   struct sample sample, const struct resolved *stack)
{
	const struct raw_wait *wait = raw->wait;
	u64 length_ns = raw->time_ns - wait->woken_ns;
	bool is_open = wait->flags & WAIT_OPEN;
	struct sample throttled = sample;

	sample.state =
		is_open && wait->throttled_ns > length_ns / 2 ? STATE_THROTTLED : STATE_RUNNABLE;
	sample.flags =
		(is_open ? SAMPLE_OPEN : 0) | (wait->flags & WAIT_BLOCKED ? 0 : SAMPLE_PREEMPTED);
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

static void write_blocked(struct pipeline *pipeline, const struct raw_sample *raw,
			  struct live_thread *thread, struct sample sample,
			  const struct resolved *stack)
{
	const struct raw_wait *wait = raw->wait;
	bool is_open = wait->flags & WAIT_OPEN;
	s32 syscall;

	sample.state = wait_kind(&pipeline->wait_kinds, raw, &syscall);
	if (unlikely(stack->runtime))
		sample.state = interpreted_wait_kind(pipeline->stacks.interpreted, stack->runtime,
						     wait, sample.state);
	if (unlikely(stack->space && stack->space->unwinder))
		sample.state = vm_stacks_wait_kind(&pipeline->vm, sample.state);
	sample.flags = is_open ? SAMPLE_OPEN : 0;
	sample.weight_ns = wait->blocked_weight_ns;
	sample.duration_ns = is_open ? 0 : wait->woken_ns - wait->start_ns;
	if (unlikely(stack->runtime) && stack->runtime->lock.awaits &&
	    sample.state == STATE_LOCK_WAIT)
		sample.object = objects_interpreter_lock(&pipeline->objects, raw,
							 stack->runtime->lock.name);
	else if (sample.state != STATE_SLEEP && sample.state != STATE_STOPPED)
		sample.object = objects_of_wait(&pipeline->objects, raw, syscall, stack->space);
	reasons_explain(&pipeline->reasons, raw, syscall, thread, &sample);
	write_sample(pipeline, &sample, stack);
}

/* One wait can give three samples: blocked, throttled, and then runnable. */
static void on_wait(struct pipeline *pipeline, const struct raw_sample *raw)
{
	const struct raw_wait *wait = raw->wait;
	struct live_thread *thread = thread_of(pipeline, raw);
	struct resolved stack;
	struct sample common = { .time_ns = wait->start_ns, .cpu = raw->cpu };
	/* A wait without weight comes only to open a long one, or to close it. */
	bool is_weightless = !wait->blocked_weight_ns && !wait->runnable_weight_ns;
	bool was_blocked = wait->flags & WAIT_BLOCKED;

	resolve(pipeline, raw, thread, space_of(pipeline, raw), &stack);
	if (!thread->is_wanted)
		return;
	common.thread = thread->index;
	if (wait->blocked_weight_ns || (is_weightless && was_blocked))
		write_blocked(pipeline, raw, thread, common, &stack);
	if (wait->runnable_weight_ns || (is_weightless && !was_blocked))
		write_runnable(pipeline, raw, common, &stack);
}

/* False at the first event that is no sample and no loss. */
static __always_inline bool take_event(struct pipeline *pipeline, enum event_kind kind,
				       const union raw_event *event)
{
	if (likely(kind == EVENT_SAMPLE) && !event->sample.wait)
		on_sample(pipeline, &event->sample);
	else if (kind == EVENT_SAMPLE)
		on_wait(pipeline, &event->sample);
	else if (kind == EVENT_LOSS)
		on_lost(pipeline, &event->loss);
	else
		return false;
	return true;
}

/* Returns the kind of the event that it stopped at. */
static enum event_kind take_events(struct pipeline *pipeline, struct raw_horizon *horizon)
{
	struct source *source = pipeline->setup.source;
	struct lookahead *lookahead = pipeline->lookahead;
	const union raw_event *event;
	union raw_event own;
	enum event_kind kind;

	do {
		if (likely(!lookahead)) {
			kind = source->ops->next(source, &own);
			event = &own;
			continue;
		}
		while (!(event = lookahead_next(lookahead, &kind))) {
			lookahead_halt(lookahead);
			lookahead_begin(lookahead, source, &pipeline->processes);
		}
	} while (take_event(pipeline, kind, event));
	halt_helpers(pipeline);
	if (kind == EVENT_HORIZON)
		*horizon = event->horizon;
	return kind;
}

static void fit_workers_to_load(struct pipeline *pipeline)
{
	u32 helpers = max_u64(pipeline->load.workers, pipeline->setup.min_workers) - 1;

	if (helpers && !pipeline->lookahead)
		pipeline->lookahead = lookahead_create(&pipeline->copies);
	if (helpers && lookahead_set_helpers(pipeline->lookahead, helpers))
		return;
	lookahead_destroy(pipeline->lookahead);
	pipeline->lookahead = NULL;
}

bool pipeline_feed(struct pipeline *pipeline, struct raw_horizon *horizon)
{
	enum event_kind kind;
	u64 began_ns;

	upkeep_catch_up(pipeline);
	fit_workers_to_load(pipeline);
	began_ns = monotonic_ns();
	kind = take_events(pipeline, horizon);
	load_note(&pipeline->load, began_ns, monotonic_ns());
	if (kind == EVENT_HORIZON)
		upkeep_free_the_past(pipeline, horizon->time_ns);
	return kind == EVENT_HORIZON;
}

void pipeline_add_scan(struct pipeline *pipeline, const struct scan *scan, u64 until_ns)
{
	/* A scan from before the latest horizon has had its changes. */
	if (until_ns != UINT64_MAX)
		upkeep_catch_up(pipeline);
	parked_add_scan(&pipeline->parked, scan, until_ns);
}

void pipeline_finish(struct pipeline *pipeline)
{
	upkeep_catch_up(pipeline);
	threads_finish(&pipeline->threads);
	interpreted_collect(pipeline->stacks.interpreted, 0);
	vm_stacks_collect(&pipeline->vm, &pipeline->processes, 0);
	frames_finish(pipeline->stacks.frames);
}
