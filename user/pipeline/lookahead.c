// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/lookahead.h"

#include <stdatomic.h>

#include "base/arena.h"
#include "base/background.h"
#include "base/clock.h"

#define BATCH_EVENTS 1024
/* To hand a group over costs about one short stack. With larger ones, helpers idle at a batch's end. */
#define GROUP_JOBS 8
#define BATCH_GROUPS (BATCH_EVENTS / GROUP_JOBS)
/* A busy recorder's next batch comes sooner than a sleeping thread would wake. */
#define POLL_NS (50 * NS_PER_US)
#define CACHE_LINE 64
#define OWN_LINE __attribute__((aligned(CACHE_LINE)))

/*
 * To fetch a cache line from another core can take as long as to unwind several frames. So what
 * crosses over is packed, lies apart from what does not, and is asked for a group at a time.
 */
struct job {
	const struct stack_copy *copy;
	struct address_space *space;
	u64 time_ns;
};

struct group {
	/* The caller writes these. */
	OWN_LINE u32 nr_jobs;
	struct job jobs[GROUP_JOBS];
	/* Whoever takes the group writes these. */
	OWN_LINE _Atomic u64 done_in_batch;
	OWN_LINE struct unwound stacks[GROUP_JOBS];
};

struct slot {
	enum event_kind kind;
	u32 job; /* its place in the group */
	struct group *group; /* NULL if there is no job */
	union raw_event event;
};

/* Where a thread keeps the stacks that it has unwound in this batch. */
struct results {
	struct arena frames;
	struct arena details; /* the caller seldom reads these */
};

struct helper {
	struct lookahead *lookahead;
	pthread_t thread;
	atomic_bool is_dismissed;
	u64 batch; /* that its results are of */
	struct results results;
	struct copy_unwinder copies;
};

struct lookahead {
	/* The count goes back only under the lock, and the next only while no helper is busy. */
	_Atomic u32 nr_groups;
	u64 batch; /* its number, which changes only while there are no groups */
	OWN_LINE _Atomic u32 next_group;
	u32 nr_busy;
	pthread_mutex_t lock;
	OWN_LINE pthread_cond_t has_work;
	pthread_cond_t is_still;
	struct group groups[BATCH_GROUPS];

	/* The rest is the caller's. */
	const struct copy_unwinder *model;
	ARRAY(struct helper *) helpers;
	struct arena copies, waits;
	struct results results;
	const struct group *fetched; /* the latest that was found done */
	bool is_halted;
	u32 nr_slots, next_slot;
	struct slot slots[BATCH_EVENTS];
};

static void free_results(struct results *results)
{
	arena_free(&results->frames);
	arena_free(&results->details);
}

static void free_batch(struct lookahead *lookahead)
{
	arena_free(&lookahead->copies);
	arena_free(&lookahead->waits);
	free_results(&lookahead->results);
}

struct lookahead *lookahead_create(const struct copy_unwinder *model)
{
	struct lookahead *lookahead = xcalloc_aligned(CACHE_LINE, sizeof(*lookahead));

	pthread_mutex_init(&lookahead->lock, NULL);
	pthread_cond_init(&lookahead->has_work, NULL);
	pthread_cond_init(&lookahead->is_still, NULL);
	lookahead->model = model;
	lookahead->is_halted = true;
	return lookahead;
}

void lookahead_destroy(struct lookahead *lookahead)
{
	if (!lookahead)
		return;
	lookahead_set_helpers(lookahead, 0);
	array_free(&lookahead->helpers);
	free_batch(lookahead);
	free(lookahead);
}

static void *keep(struct arena *arena, const void *bytes, size_t size)
{
	return size ? memcpy(arena_alloc(arena, size), bytes, size) : NULL;
}

static bool has_work(struct lookahead *lookahead)
{
	return lookahead->next_group < lookahead->nr_groups;
}

static void prefetch(const void *bytes, size_t size)
{
	for (uintptr_t at = (uintptr_t)bytes & -CACHE_LINE; at < (uintptr_t)bytes + size;
	     at += CACHE_LINE)
		__builtin_prefetch((const void *)at);
}

static void do_job(const struct job *job, struct copy_unwinder *copies, struct results *results,
		   struct unwound *stack)
{
	user_stack_unwind(copies, job->copy, job->space, job->time_ns, true, stack);
	stack->frames = keep(&results->frames, stack->frames, stack->depth * sizeof(u64));
	stack->ranges =
		keep(&results->details, stack->ranges, stack->depth * sizeof(struct code_range *));
	stack->patches =
		keep(&results->details, stack->patches, stack->nr_patches * sizeof(struct patch));
}

/* False if none is left. */
static bool do_next_group(struct lookahead *lookahead, struct copy_unwinder *copies,
			  struct results *results)
{
	u32 number = lookahead->next_group;
	struct group *group;

	do {
		if (number >= lookahead->nr_groups)
			return false;
	} while (!atomic_compare_exchange_weak(&lookahead->next_group, &number, number + 1));
	group = &lookahead->groups[number];
	prefetch(group->jobs, sizeof(group->jobs));
	for (u32 i = 0; i < group->nr_jobs; i++)
		prefetch(group->jobs[i].copy, offsetof(struct stack_copy, runs[1]));
	for (u32 i = 0; i < group->nr_jobs; i++)
		do_job(&group->jobs[i], copies, results, &group->stacks[i]);
	atomic_store_explicit(&group->done_in_batch, lookahead->batch, memory_order_release);
	return true;
}

/* False if the helper is dismissed. */
static bool join_batch(struct helper *helper)
{
	struct lookahead *lookahead = helper->lookahead;
	bool joins;

	for (u64 until_ns = monotonic_ns() + POLL_NS;
	     !has_work(lookahead) && monotonic_ns() < until_ns;)
		;
	pthread_mutex_lock(&lookahead->lock);
	while (!has_work(lookahead) && !helper->is_dismissed)
		pthread_cond_wait(&lookahead->has_work, &lookahead->lock);
	joins = !helper->is_dismissed;
	lookahead->nr_busy += joins;
	pthread_mutex_unlock(&lookahead->lock);
	return joins;
}

static void *help(void *argument)
{
	struct helper *helper = argument;
	struct lookahead *lookahead = helper->lookahead;

	while (join_batch(helper)) {
		if (helper->batch != lookahead->batch)
			free_results(&helper->results);
		helper->batch = lookahead->batch;
		while (do_next_group(lookahead, &helper->copies, &helper->results))
			;
		pthread_mutex_lock(&lookahead->lock);
		if (!--lookahead->nr_busy)
			pthread_cond_signal(&lookahead->is_still);
		pthread_mutex_unlock(&lookahead->lock);
	}
	return NULL;
}

static void free_helper(struct helper *helper)
{
	unwinder_destroy(helper->copies.unwinder);
	free_results(&helper->results);
	free(helper);
}

static bool add_helper(struct lookahead *lookahead)
{
	struct helper *helper = xcalloc(1, sizeof(*helper));

	helper->lookahead = lookahead;
	helper->copies.unwinder = unwinder_create();
	helper->copies.source_walks = lookahead->model->source_walks;
	helper->copies.max_depth = lookahead->model->max_depth;
	if (!background_start(&helper->thread, "hrsample-unwind", help, helper)) {
		free_helper(helper);
		return false;
	}
	array_push(&lookahead->helpers, helper);
	return true;
}

static void dismiss_helper(struct lookahead *lookahead)
{
	struct helper *helper = lookahead->helpers.items[--lookahead->helpers.count];

	pthread_mutex_lock(&lookahead->lock);
	helper->is_dismissed = true;
	pthread_mutex_unlock(&lookahead->lock);
	pthread_cond_broadcast(&lookahead->has_work);
	pthread_join(helper->thread, NULL);
	free_helper(helper);
}

u32 lookahead_set_helpers(struct lookahead *lookahead, u32 count)
{
	while (lookahead->helpers.count > count)
		dismiss_helper(lookahead);
	while (lookahead->helpers.count < count && add_helper(lookahead))
		;
	return lookahead->helpers.count;
}

void lookahead_forget(struct lookahead *lookahead, const struct binary *binary)
{
	array_for_each(helper, &lookahead->helpers)
		unwinder_forget((*helper)->copies.unwinder, binary);
}

/* A source has only one of each of these for all of its samples. */
static void keep_parts(struct lookahead *lookahead, struct raw_sample *raw)
{
	if (raw->wait)
		raw->wait = keep(&lookahead->waits, raw->wait, sizeof(*raw->wait));
	if (raw->copy)
		raw->copy = keep(&lookahead->copies, raw->copy, stack_copy_size(raw->copy));
}

/* A runtime's own unwinder keeps state from one sample to the next, so it stays with the caller. */
static struct address_space *space_for_job(const struct processes *processes,
					   const struct raw_sample *raw)
{
	struct address_space *space = raw->copy && raw->nr_user ?
					      processes_find(processes, raw->pid, raw->time_ns) :
					      NULL;

	return space && !space->unwinder ? space : NULL;
}

/*
 * Helpers begin while the batch is still being read. One that is just falling asleep may miss this
 * call, and is woken by the next; the caller does whatever no helper has taken.
 */
static void offer(struct lookahead *lookahead, struct group *group, u32 nr_jobs)
{
	group->nr_jobs = nr_jobs;
	lookahead->is_halted = false;
	atomic_store_explicit(&lookahead->nr_groups, group - lookahead->groups + 1,
			      memory_order_release);
	pthread_cond_signal(&lookahead->has_work);
}

void lookahead_begin(struct lookahead *lookahead, struct source *source,
		     const struct processes *processes)
{
	struct group *group = lookahead->groups;
	enum event_kind kind;
	u32 nr_jobs = 0;

	free_batch(lookahead);
	lookahead->batch++;
	lookahead->fetched = NULL;
	lookahead->nr_slots = lookahead->next_slot = 0;
	do {
		struct slot *slot = &lookahead->slots[lookahead->nr_slots++];
		struct raw_sample *raw = &slot->event.sample;
		struct address_space *space;

		kind = slot->kind = source->ops->next(source, &slot->event);
		slot->group = NULL;
		if (kind != EVENT_SAMPLE)
			continue;
		keep_parts(lookahead, raw);
		space = space_for_job(processes, raw);
		if (!space)
			continue;
		slot->group = group;
		slot->job = nr_jobs;
		group->jobs[nr_jobs++] = (struct job){ raw->copy, space, raw->time_ns };
		if (nr_jobs == GROUP_JOBS) {
			offer(lookahead, group++, nr_jobs);
			nr_jobs = 0;
		}
	} while ((kind == EVENT_SAMPLE || kind == EVENT_LOSS) &&
		 lookahead->nr_slots < BATCH_EVENTS);
	if (nr_jobs)
		offer(lookahead, group, nr_jobs);
}

const union raw_event *lookahead_next(struct lookahead *lookahead, enum event_kind *kind)
{
	const struct slot *slot = &lookahead->slots[lookahead->next_slot];

	if (lookahead->next_slot == lookahead->nr_slots)
		return NULL;
	lookahead->next_slot++;
	*kind = slot->kind;
	return &slot->event;
}

/* Takes later groups meanwhile. False if there are none, and a helper is still at this one. */
static bool fetch(struct lookahead *lookahead, const struct group *group, struct copy_unwinder *own)
{
	while (atomic_load_explicit(&group->done_in_batch, memory_order_acquire) !=
	       lookahead->batch) {
		if (!do_next_group(lookahead, own, &lookahead->results))
			return false;
	}
	prefetch(group->stacks, sizeof(group->stacks));
	for (const struct unwound *stack = group->stacks; stack < group->stacks + group->nr_jobs;
	     stack++)
		prefetch(stack->frames, stack->depth * sizeof(*stack->frames));
	lookahead->fetched = group;
	return true;
}

const struct unwound *lookahead_stack(struct lookahead *lookahead, struct copy_unwinder *own,
				      const struct address_space *space)
{
	const struct slot *slot = &lookahead->slots[lookahead->next_slot - 1];
	const struct group *group = lookahead->is_halted ? NULL : slot->group;

	if (!group || group->jobs[slot->job].space != space || space->unwinder ||
	    (group != lookahead->fetched && !fetch(lookahead, group, own)))
		return NULL;
	return &group->stacks[slot->job];
}

void lookahead_halt(struct lookahead *lookahead)
{
	if (lookahead->is_halted)
		return;
	lookahead->is_halted = true;
	pthread_mutex_lock(&lookahead->lock);
	lookahead->nr_groups = 0;
	while (lookahead->nr_busy)
		pthread_cond_wait(&lookahead->is_still, &lookahead->lock);
	lookahead->next_group = 0;
	pthread_mutex_unlock(&lookahead->lock);
}
