// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/stacks.h"

#include "base/cursor.h"

/* Address spaces have odd tags, and an empty slot has 0. */
#define KERNEL_VERSION_TAG 2
#define NO_VERSION_TAG 4

struct user_stack {
	const u64 *frames; /* leaf first */
	u32 depth;
	bool is_whole;
};

static struct cached_frame *cache_slot(struct stacks *stacks, u64 address, u32 version)
{
	size_t index = ((u32)address * 0x9e3779b1U + version) >> (32 - FRAME_CACHE_BITS);

	return stacks->cache + index;
}

/* Versions are spread out, since forked processes have their code at the same addresses. */
static u32 version_tag(const struct address_space *space)
{
	return (2 * (u32)space->version + 1) * 0x85ebca6bU;
}

/* Sets *lasting to false if the address may give another frame later. */
static __attribute__((noinline)) u32 look_up_user_frame(struct stacks *stacks,
							struct address_space *space, u64 address,
							u64 time_ns, bool *lasting)
{
	struct code_range *range = space_find_range(space, address, time_ns);
	struct process_image image = { space->pid, space->serial, space->program, &space->jitdump };
	struct frame_ref ref = frames_user(stacks->frames, &image, range ? &range->mapping : NULL,
					   address, time_ns);

	if (range && ref.lasting && time_ns >= space->replaced_ns)
		*cache_slot(stacks, address, version_tag(space)) =
			(struct cached_frame){ address, version_tag(space), ref.frame };
	else
		*lasting = false;
	return ref.frame;
}

/* Fills in numbers from the end backwards, which turns the stack round. Returns whether all last. */
static inline bool number_user_frames(struct stacks *stacks, struct address_space *space,
				      const u64 *frames, u32 count, u64 time_ns, u32 *end)
{
	/* The cache holds the present; a sample from before the latest change may differ from it. */
	u32 version = time_ns >= space->replaced_ns ? version_tag(space) : NO_VERSION_TAG;
	const u64 *last = frames + count;
	bool lasting = true;

	do {
		const struct cached_frame *slot = cache_slot(stacks, *frames, version);

		if (likely(slot->address == *frames && slot->version == version))
			*--end = slot->frame;
		else
			*--end = look_up_user_frame(stacks, space, *frames, time_ns, &lasting);
	} while (++frames != last);
	return lasting;
}

/* The same. */
static inline bool number_kernel_frames(struct stacks *stacks, const struct hrs_sample *raw,
					u32 *end)
{
	const u64 *frames = kernel_frames_of(raw);
	bool lasting = true;

	if (unlikely(raw->flags & HRS_SAMPLE_KERNEL_DIFFERS))
		stacks->account->count[COUNT_CHECK_MISMATCHES]++;
	for (const u64 *at = frames; at < frames + raw->nr_kernel; at++) {
		struct cached_frame *slot = cache_slot(stacks, *at, KERNEL_VERSION_TAG);
		struct frame_ref ref;

		if (likely(slot->address == *at && slot->version == KERNEL_VERSION_TAG)) {
			*--end = slot->frame;
			continue;
		}
		ref = frames_kernel(stacks->frames, *at, raw->time_ns);
		if (ref.lasting)
			*slot = (struct cached_frame){ *at, KERNEL_VERSION_TAG, ref.frame };
		else
			lasting = false;
		*--end = ref.frame;
	}
	return lasting;
}

/* Most samples have the callers of the one before, and then only the leaf is looked up. */
static void number_user_stack(struct stacks *stacks, const struct user_stack *user,
			      struct live_thread *thread, struct address_space *space, u64 time_ns)
{
	size_t callers = user->depth - 1;
	u32 *end = stacks->numbers + user->depth;

	if (thread->addresses.count == user->depth && thread->space_version == space->version &&
	    time_ns >= space->replaced_ns &&
	    !memcmp(thread->addresses.items + 1, user->frames + 1, callers * sizeof(u64))) {
		memcpy(stacks->numbers, thread->trail.frames.items, callers * sizeof(u32));
		number_user_frames(stacks, space, user->frames, 1, time_ns, end);
	} else if (number_user_frames(stacks, space, user->frames, user->depth, time_ns, end)) {
		array_reserve(&thread->addresses, user->depth);
		memcpy(thread->addresses.items, user->frames, user->depth * sizeof(u64));
		thread->addresses.count = user->depth;
		thread->space_version = space->version;
	} else {
		thread->addresses.count = 0;
	}
}

/* Whether any section follows the frames, other than the chain of an interpreter. */
static inline bool has_copy(const struct hrs_sample *raw, const struct user_stack *user)
{
	const struct hrs_section *first = (const void *)(user->frames + user->depth);
	size_t left = (const u8 *)raw + raw->record.size - (const u8 *)first;

	return unlikely(left >= sizeof(*first)) &&
	       (first->type != HRS_SECTION_CHAIN || first->size != left);
}

/* False if the sample holds no copy. */
static bool load_copy(struct machine *machine, const struct hrs_sample *raw)
{
	const u8 *sections = (const u8 *)(kernel_frames_of(raw) + raw->nr_kernel + raw->nr_user);
	struct cursor rest = { .at = sections, .end = (const u8 *)raw + raw->record.size };
	bool has_registers = false;

	while (cursor_left(&rest) >= sizeof(struct hrs_section)) {
		const struct hrs_section *section = (const void *)rest.at;

		if (section->size < sizeof(*section) || section->size % 8 ||
		    !cursor_take(&rest, section->size))
			break;
		if (section->type == HRS_SECTION_REGISTERS &&
		    section->size >= sizeof(struct hrs_registers)) {
			machine_init(machine, (const void *)section,
				     raw->user_stack == HRS_USER_32_BIT);
			has_registers = true;
		} else if (section->type == HRS_SECTION_STACK && has_registers) {
			machine_add_run(machine, (const void *)section);
		}
	}
	return has_registers;
}

/* A copy that ran out of bytes can vouch only for the frames that it reached. */
static void check_walk(struct account *account, const struct user_stack *walked,
		       const struct unwound *unwound, bool copy_ran_out)
{
	bool same_end = walked->depth == unwound->depth && walked->is_whole == unwound->is_whole;

	if (unwound->depth > walked->depth || (!same_end && !copy_ran_out) ||
	    memcmp(walked->frames, unwound->frames, unwound->depth * sizeof(u64)) != 0)
		account->count[COUNT_CHECK_MISMATCHES]++;
	else if (!same_end)
		return;
	account->count[COUNT_CHECKED]++;
}

static void offer_tables(struct stacks *stacks, const struct hrs_sample *raw,
			 struct address_space *space, const struct user_stack *walked,
			 const struct unwound *unwound)
{
	u64 last = walked->frames[walked->depth - 1];
	struct code_range *stop = space_find_range(space, last, raw->time_ns);

	uploads_note_copy(&stacks->uploads, space);
	if (stop) {
		interpreted_examine(stacks->runtimes, stop, raw->tid);
		uploads_offer(&stacks->uploads, space, stop, last, true, raw);
	}
	for (u32 i = 0; i < unwound->depth; i++) {
		struct code_range *range = unwound->ranges[i];

		if (range && (!i || range != unwound->ranges[i - 1]))
			uploads_offer(&stacks->uploads, space, range, unwound->frames[i], false,
				      raw);
	}
}

static enum counter reason_for_copy(const struct stacks *stacks, enum hrs_user_stack outcome)
{
	if (!stacks->uses_walk)
		return COUNT_COPY_ASKED;
	switch (outcome) {
	case HRS_USER_NO_RULE:
		return COUNT_COPY_NO_RULE;
	case HRS_USER_COMPLEX_RULE:
		return COUNT_COPY_COMPLEX_RULE;
	case HRS_USER_BAD_STACK:
		return COUNT_COPY_BAD_STACK;
	case HRS_USER_32_BIT:
		return COUNT_COPY_32_BIT;
	default:
		return COUNT_COPY_NO_TABLE;
	}
}

/* For a sample that the walk could not finish, or one that is to be checked. */
static __attribute__((noinline)) void use_copy(struct stacks *stacks, const struct hrs_sample *raw,
					       struct address_space *space, struct user_stack *user,
					       struct stack_result *result)
{
	struct unwound unwound = { stacks->unwound_frames, stacks->unwound_ranges,
				   .max_depth = stacks->max_depth };
	struct machine machine;

	if (load_copy(&machine, raw))
		unwind(stacks->unwinder, &machine, space, raw->time_ns, &unwound);
	if (raw->user_stack <= HRS_USER_TOO_DEEP) {
		if (unwound.depth)
			check_walk(stacks->account, user, &unwound, machine.read_outside);
		return;
	}
	stacks->met_unknown_code = unwound.met_unknown_code;
	for (u32 i = 0; i < unwound.depth; i++) {
		if (unwound.ranges[i])
			interpreted_examine(stacks->runtimes, unwound.ranges[i], raw->tid);
	}
	if (stacks->uses_walk && raw->user_stack == HRS_USER_NO_TABLE)
		offer_tables(stacks, raw, space, user, &unwound);
	result->path = unwound.depth ? COUNT_PATH_COPY : COUNT_PATH_DROPPED;
	result->reason = reason_for_copy(stacks, raw->user_stack);
	/* A walk that got beyond the end of the copy is the better of the two. */
	if (unwound.depth && (unwound.depth >= user->depth || !machine.read_outside))
		*user = (struct user_stack){ unwound.frames, unwound.depth, unwound.is_whole };
}

static bool is_too_deep(const struct stacks *stacks, const struct user_stack *user)
{
	return !user->is_whole && user->depth >= stacks->max_depth;
}

static u32 intern_known_merge(struct stacks *stacks, const struct hrs_sample *raw,
			      struct address_space *space, const u64 *leaf,
			      struct merged_stack *known)
{
	u32 depth = known->user_depth + raw->nr_kernel;

	memcpy(stacks->numbers, known->trail.frames.items, known->user_depth * sizeof(u32));
	number_user_frames(stacks, space, leaf, 1, raw->time_ns,
			   stacks->numbers + known->leaf_at + 1);
	number_kernel_frames(stacks, raw, stacks->numbers + depth);
	return writer_intern_stack(stacks->writer, &known->trail, stacks->numbers, depth);
}

static __attribute__((noinline)) struct stack_result
resolve_interpreted(struct stacks *stacks, const struct hrs_sample *raw, struct live_thread *thread,
		    struct address_space *space, struct user_stack user, struct stack_result result)
{
	struct mixed_stack stack = { stacks->numbers, user.depth + raw->nr_kernel,
				     user.frames,     user.depth,
				     user.is_whole,   0 };
	u64 key = raw->time_ns >= space->replaced_ns ?
			  interpreted_key(stacks->interpreted, space, &stack) :
			  0;
	struct merged_stack *known = merge_cache_find(&stacks->merged, key, space->version);
	bool lasting;

	result.flags = raw->flags & HRS_SAMPLE_KERNEL_CUT ? SAMPLE_TRUNCATED : 0;
	if (known) {
		result.flags |= known->flags;
		result.stack = intern_known_merge(stacks, raw, space, user.frames, known);
		return result;
	}
	lasting = number_user_frames(stacks, space, user.frames, user.depth, raw->time_ns,
				     stacks->numbers + user.depth);
	number_kernel_frames(stacks, raw, stacks->numbers + stack.depth);
	interpreted_merge(stacks->interpreted, space, &stack);
	/* The trail will no longer begin with the native frames alone. */
	thread->addresses.count = 0;
	if (!stack.is_whole)
		result.flags |= SAMPLE_TRUNCATED;
	if (!stack.is_whole && (is_too_deep(stacks, &user) ||
				interpreted_depth(stacks->interpreted) >= stacks->max_depth))
		result.flags |= SAMPLE_TOO_DEEP;
	result.flags |= stack.flags;
	result.stack =
		writer_intern_stack(stacks->writer, &thread->trail, stack.frames, stack.depth);
	if (key && lasting && stack.is_whole)
		merge_cache_add(&stacks->merged,
				&(struct merged_stack){ key, space->version, thread->trail,
							.user_depth = stack.depth - raw->nr_kernel,
							.flags = stack.flags },
				stacks->numbers[user.depth - 1]);
	return result;
}

/* For a native stack that was walked whole. */
static __attribute__((noinline)) u32 intern_wait(struct stacks *stacks,
						 const struct hrs_sample *raw,
						 struct latest_wait *latest,
						 struct address_space *space)
{
	const u64 *addresses = kernel_frames_of(raw);
	u32 depth = raw->nr_kernel + raw->nr_user;
	bool lasting;

	if (latest->addresses.count == depth && latest->nr_kernel == raw->nr_kernel &&
	    latest->space_version == space->version && raw->time_ns >= space->replaced_ns &&
	    !memcmp(latest->addresses.items, addresses, depth * sizeof(u64)))
		return writer_repeat_stack(stacks->writer, &latest->trail);
	lasting = number_user_frames(stacks, space, addresses + raw->nr_kernel, raw->nr_user,
				     raw->time_ns, stacks->numbers + raw->nr_user);
	lasting &= number_kernel_frames(stacks, raw, stacks->numbers + depth);
	memcpy(array_reserve(&latest->addresses, depth), addresses, depth * sizeof(u64));
	latest->addresses.count = lasting ? depth : 0;
	latest->nr_kernel = raw->nr_kernel;
	latest->space_version = space->version;
	return writer_intern_stack(stacks->writer, &latest->trail, stacks->numbers, depth);
}

struct stack_result stacks_resolve(struct stacks *stacks, const struct hrs_sample *raw,
				   struct live_thread *thread, struct address_space *space)
{
	struct user_stack user = { kernel_frames_of(raw) + raw->nr_kernel, raw->nr_user,
				   raw->user_stack == HRS_USER_WHOLE };
	struct stack_result result = { .path = COUNT_PATH_WALK };

	if (likely(user.depth && space)) {
		if (unlikely(!user.is_whole || has_copy(raw, &user)))
			use_copy(stacks, raw, space, &user, &result);
		else if (raw->record.type == HRS_RECORD_WAIT && !raw->flags)
			return (struct stack_result){ intern_wait(stacks, raw, &thread->latest_wait,
								  space),
						      .path = COUNT_PATH_WALK };
		if (unlikely(raw->flags & HRS_SAMPLE_INTERPRETED))
			return resolve_interpreted(stacks, raw, thread, space, user, result);
		number_user_stack(stacks, &user, thread, space, raw->time_ns);
	} else {
		user.is_whole = raw->user_stack == HRS_USER_NONE;
		user.depth = thread->addresses.count = 0;
		result.path = raw->user_stack <= HRS_USER_EXEC_OR_EXIT ? COUNT_PATH_NONE :
									 COUNT_PATH_DROPPED;
	}
	if (raw->nr_kernel)
		number_kernel_frames(stacks, raw, stacks->numbers + user.depth + raw->nr_kernel);

	if (unlikely(raw->user_stack == HRS_USER_EXEC_OR_EXIT))
		result.flags = SAMPLE_EXEC_OR_EXIT;
	else if (unlikely(!user.is_whole || raw->flags & HRS_SAMPLE_KERNEL_CUT))
		result.flags =
			SAMPLE_TRUNCATED | (is_too_deep(stacks, &user) ? SAMPLE_TOO_DEEP : 0);
	result.stack = writer_intern_stack(stacks->writer, &thread->trail, stacks->numbers,
					   user.depth + raw->nr_kernel);
	return result;
}

void stacks_pass_over(struct stacks *stacks, const struct hrs_sample *raw,
		      struct address_space *space)
{
	struct user_stack walked = { kernel_frames_of(raw) + raw->nr_kernel, raw->nr_user, false };

	if (stacks->uses_walk && raw->user_stack == HRS_USER_NO_TABLE && walked.depth && space)
		offer_tables(stacks, raw, space, &walked, &(struct unwound){ 0 });
}
