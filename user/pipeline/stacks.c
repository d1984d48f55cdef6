// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/stacks.h"

#include "unwind/own_unwinder.h"

/* Address spaces have odd tags, and an empty slot has 0. */
#define KERNEL_VERSION_TAG 2
#define NO_VERSION_TAG 4

static struct cached_frame *cache_slot(struct stacks *stacks, u64 address, u32 version)
{
	size_t index = ((u32)address * 0x9e3779b1U + version) >> (32 - FRAME_CACHE_BITS);

	return stacks->cache + index;
}

/*
 * Versions are spread out, since forked processes have their code at the same addresses. A leaf has
 * a tag of its own, since a caller's address is checked before it is cached.
 */
static u32 version_tag(const struct address_space *space, bool is_leaf)
{
	return (4 * (u32)space->version + 1) * 0x85ebca6bU + is_leaf * 2 * 0x85ebca6bU;
}

/* Sets *cacheable to false if the address may give another frame later. */
static __attribute__((noinline)) u32 look_up_user_frame(struct stacks *stacks,
							struct address_space *space, const u64 *at,
							bool is_leaf, u64 time_ns, bool *cacheable)
{
	u64 address = *at;
	struct process_image image = { space->pid, space->serial, space->program, &space->jitdump,
				       space->unwinder ? space->unwinder->jit_hint : NULL };
	u32 version = version_tag(space, is_leaf);
	struct code_range *range;
	struct frame_ref ref;
	struct patch patch;
	bool is_sound;

	if (space->unwinder && address == NAMELESS_FRAME) {
		*cacheable = false;
		return frames_user(stacks->frames, &image, &(struct mapping){ 0 }, 0, time_ns)
			.frame;
	}
	if (space->unwinder && is_ready_frame(address)) {
		*cache_slot(stacks, address, version) =
			(struct cached_frame){ address, version, (u32)address };
		return (u32)address;
	}
	range = space_find_range(space, address, time_ns);
	/* A walk cannot check a return address whose code is not in the target's memory. */
	if (!is_leaf && range && !stacks->stray &&
	    !unwinder_may_be_caller(stacks->unwinder, space, time_ns, &range->mapping, address,
				    at[-1]))
		stacks->stray = at;
	/* Nor can it tell a wrong rule. The cache is for walks too, so such a frame stays out. */
	is_sound =
		!range || !stacks->checks_rules ||
		!unwinder_rule_is_wrong(stacks->unwinder, space, time_ns, address, is_leaf, &patch);
	if (!is_sound && !stacks->is_from_copy && !stacks->stray) {
		stacks->stray = at + 1;
		stacks->patch = patch;
	}
	ref = frames_user(stacks->frames, &image, range ? &range->mapping : NULL, address, time_ns);
	if (range && is_sound && ref.cacheable && time_ns >= space->replaced_ns && !stacks->stray)
		*cache_slot(stacks, address, version) =
			(struct cached_frame){ address, version, ref.frame };
	else
		*cacheable = false;
	return ref.frame;
}

static __always_inline u32 user_frame(struct stacks *stacks, struct address_space *space,
				      const u64 *at, bool is_leaf, u32 version, u64 time_ns,
				      bool *cacheable)
{
	const struct cached_frame *slot = cache_slot(stacks, *at, version);

	if (likely(slot->address == *at && slot->version == version))
		return slot->frame;
	return look_up_user_frame(stacks, space, at, is_leaf, time_ns, cacheable);
}

/* Writes frame numbers backwards from the end, root first. Returns whether all are cacheable. */
static inline bool intern_user_frames(struct stacks *stacks, struct address_space *space,
				      const u64 *frames, u32 count, u64 time_ns, u32 *end)
{
	/* The cache holds the present; a sample from before the latest change may differ from it. */
	bool is_present = time_ns >= space->replaced_ns, cacheable = true;
	u32 version = is_present ? version_tag(space, true) : NO_VERSION_TAG;
	const u64 *last = frames + count;

	*--end = user_frame(stacks, space, frames, true, version, time_ns, &cacheable);
	version = is_present ? version_tag(space, false) : NO_VERSION_TAG;
	while (++frames != last)
		*--end = user_frame(stacks, space, frames, false, version, time_ns, &cacheable);
	return cacheable;
}

/* Like intern_user_frames(), for the kernel frames of a sample. */
static inline bool intern_kernel_frames(struct stacks *stacks, const struct raw_sample *raw,
					u32 *end)
{
	const u64 *frames = raw->frames;
	bool cacheable = true;

	if (unlikely(raw->flags & RAW_KERNEL_DIFFERS))
		stacks->account->count[COUNT_CHECK_MISMATCHES]++;
	for (const u64 *at = frames; at < frames + raw->nr_kernel; at++) {
		struct cached_frame *slot = cache_slot(stacks, *at, KERNEL_VERSION_TAG);
		struct frame_ref ref;

		if (likely(slot->address == *at && slot->version == KERNEL_VERSION_TAG)) {
			*--end = slot->frame;
			continue;
		}
		ref = frames_kernel(stacks->frames, *at, raw->time_ns);
		if (ref.cacheable)
			*slot = (struct cached_frame){ *at, KERNEL_VERSION_TAG, ref.frame };
		else
			cacheable = false;
		*--end = ref.frame;
	}
	return cacheable;
}

static inline bool has_latest_addresses(const struct live_thread *thread,
					const struct address_space *space, u64 time_ns)
{
	return thread->space_version == space->version && time_ns >= space->replaced_ns;
}

static inline bool has_latest_callers(const struct live_thread *thread,
				      const struct user_stack *user,
				      const struct address_space *space, u64 time_ns)
{
	return thread->addresses.count == user->depth &&
	       has_latest_addresses(thread, space, time_ns) &&
	       !memcmp(thread->addresses.items + 1, user->frames + 1,
		       (user->depth - 1) * sizeof(u64));
}

/* Most samples have many of the callers of the one before, and only the rest are looked up. */
static void intern_user_stack(struct stacks *stacks, const struct user_stack *user,
			      struct live_thread *thread, struct address_space *space, u64 time_ns,
			      bool has_callers)
{
	u32 *end = stacks->numbers + user->depth, shared = 0;
	bool cacheable;

	if (has_callers)
		shared = user->depth - 1;
	else if (thread->addresses.count && has_latest_addresses(thread, space, time_ns))
		shared = count_shared_callers(user->frames + user->depth,
					      thread->addresses.items + thread->addresses.count,
					      min_u64(user->depth, thread->addresses.count));
	if (shared)
		memcpy(stacks->numbers, thread->trail.frames.items, shared * sizeof(u32));
	cacheable =
		intern_user_frames(stacks, space, user->frames, user->depth - shared, time_ns, end);
	if (has_callers)
		return;
	memcpy(array_reserve(&thread->addresses, user->depth), user->frames,
	       user->depth * sizeof(u64));
	thread->addresses.count = cacheable ? user->depth : 0;
	thread->space_version = space->version;
}

static bool is_too_deep(const struct stacks *stacks, const struct user_stack *user)
{
	return !user->is_whole && user->depth >= stacks->max_depth;
}

static struct interned_stack intern(struct stacks *stacks, struct stack_trail *trail,
				    const u32 *frames, u32 depth, u8 flags)
{
	return (struct interned_stack){ depth ? trail : NULL,
					sink_intern_stack(stacks->sink, trail, frames, depth),
					flags };
}

static struct interned_stack intern_known_merge(struct stacks *stacks, const struct raw_sample *raw,
						struct address_space *space, const u64 *leaf,
						struct merged_stack *known, u8 flags)
{
	u32 depth = known->user_depth + raw->nr_kernel;

	memcpy(stacks->numbers, known->trail.frames.items, known->user_depth * sizeof(u32));
	intern_user_frames(stacks, space, leaf, 1, raw->time_ns,
			   stacks->numbers + known->leaf_at + 1);
	intern_kernel_frames(stacks, raw, stacks->numbers + depth);
	return intern(stacks, &known->trail, stacks->numbers, depth, flags | known->flags);
}

/* Ends a stack before a frame that has turned out not to be a caller. */
static struct user_stack intern_up_to_stray(struct stacks *stacks, struct user_stack user,
					    struct address_space *space, u64 time_ns)
{
	user.depth = stacks->stray - user.frames;
	user.is_whole = false;
	intern_user_frames(stacks, space, user.frames, user.depth, time_ns,
			   stacks->numbers + user.depth);
	stacks->stray = NULL;
	return user;
}

struct interned_stack stacks_intern_mixed(struct stacks *stacks, const struct raw_sample *raw,
					  const struct user_stack *user,
					  const struct runtime_frames *runtime,
					  struct live_thread *thread, struct address_space *space)
{
	struct mixed_stack stack = { stacks->numbers, user->depth + raw->nr_kernel,
				     user->frames,    user->depth,
				     user->is_whole,  0 };
	u64 key = raw->time_ns >= space->replaced_ns ?
			  interpreted_key(stacks->interpreted, runtime, space, &stack) :
			  0;
	struct merged_stack *known = merge_cache_find(&stacks->merged, key, space->version);
	u8 flags = raw->flags & RAW_KERNEL_CUT ? SAMPLE_TRUNCATED : 0;
	struct interned_stack result;
	struct user_stack cut;
	bool cacheable;

	if (known) {
		result = intern_known_merge(stacks, raw, space, user->frames, known, flags);
		if (likely(!stacks->stray))
			return result;
	}
	cacheable = intern_user_frames(stacks, space, user->frames, user->depth, raw->time_ns,
				       stacks->numbers + user->depth);
	if (unlikely(stacks->stray)) {
		cut = intern_up_to_stray(stacks, *user, space, raw->time_ns);
		user = &cut;
		stack = (struct mixed_stack){ stacks->numbers, cut.depth + raw->nr_kernel,
					      cut.frames, .nr_native = cut.depth };
	}
	intern_kernel_frames(stacks, raw, stacks->numbers + stack.depth);
	interpreted_merge(stacks->interpreted, runtime, space, &stack);
	/* The trail will no longer begin with the native frames alone. */
	thread->addresses.count = 0;
	if (!stack.is_whole)
		flags |= SAMPLE_TRUNCATED;
	if (!stack.is_whole &&
	    (is_too_deep(stacks, user) || runtime->stack.nr_frames >= stacks->max_depth))
		flags |= SAMPLE_TOO_DEEP;
	result = intern(stacks, &thread->trail, stack.frames, stack.depth, flags | stack.flags);
	if (key && cacheable && stack.is_whole)
		merge_cache_add(&stacks->merged,
				&(struct merged_stack){ key, space->version, thread->trail,
							.user_depth = stack.depth - raw->nr_kernel,
							.flags = stack.flags },
				stacks->numbers[user->depth - 1]);
	return result;
}

static __attribute__((noinline)) struct interned_stack
intern_cut(struct stacks *stacks, const struct raw_sample *raw, struct user_stack user,
	   struct live_thread *thread, struct address_space *space)
{
	user = intern_up_to_stray(stacks, user, space, raw->time_ns);
	thread->addresses.count = 0;
	intern_kernel_frames(stacks, raw, stacks->numbers + user.depth + raw->nr_kernel);
	return intern(stacks, &thread->trail, stacks->numbers, user.depth + raw->nr_kernel,
		      SAMPLE_TRUNCATED);
}

/* For a wait whose stacks the source has walked whole. */
static __attribute__((noinline)) struct interned_stack intern_wait(struct stacks *stacks,
								   const struct raw_sample *raw,
								   struct live_thread *thread,
								   struct address_space *space)
{
	struct latest_wait *latest = &thread->latest_wait;
	u32 depth = raw->nr_kernel + raw->nr_user;
	bool cacheable;

	if (latest->addresses.count == depth && latest->nr_kernel == raw->nr_kernel &&
	    latest->space_version == space->version && raw->time_ns >= space->replaced_ns &&
	    !memcmp(latest->addresses.items, raw->frames, depth * sizeof(u64)))
		return (struct interned_stack){ &latest->trail, latest->trail.stack, 0 };
	cacheable = intern_user_frames(stacks, space, raw->frames + raw->nr_kernel, raw->nr_user,
				       raw->time_ns, stacks->numbers + raw->nr_user);
	if (unlikely(stacks->stray))
		return intern_cut(stacks, raw,
				  (struct user_stack){ .frames = raw->frames + raw->nr_kernel },
				  thread, space);
	cacheable &= intern_kernel_frames(stacks, raw, stacks->numbers + depth);
	memcpy(array_reserve(&latest->addresses, depth), raw->frames, depth * sizeof(u64));
	latest->addresses.count = cacheable ? depth : 0;
	latest->nr_kernel = raw->nr_kernel;
	latest->space_version = space->version;
	return intern(stacks, &latest->trail, stacks->numbers, depth, 0);
}

static __attribute__((noinline)) struct interned_stack
intern_sample(struct stacks *stacks, const struct raw_sample *raw, const struct user_stack *user,
	      struct live_thread *thread, struct address_space *space, bool has_callers)
{
	u32 depth = user->depth + raw->nr_kernel;
	u8 flags = 0;

	if (unlikely(!user->depth))
		thread->addresses.count = 0;
	else
		intern_user_stack(stacks, user, thread, space, raw->time_ns, has_callers);
	if (unlikely(stacks->stray))
		return intern_cut(stacks, raw, *user, thread, space);
	if (raw->nr_kernel)
		intern_kernel_frames(stacks, raw, stacks->numbers + depth);

	if (unlikely(raw->user_stack == RAW_USER_EXEC_OR_EXIT))
		flags = SAMPLE_EXEC_OR_EXIT;
	else if (unlikely(!user->is_whole || raw->flags & RAW_KERNEL_CUT))
		flags = SAMPLE_TRUNCATED | (is_too_deep(stacks, user) ? SAMPLE_TOO_DEEP : 0);
	return intern(stacks, &thread->trail, stacks->numbers, depth, flags);
}

/* Whether the thread's trail now holds the stack, which has the same callers. */
static inline bool changes_leaf(struct stacks *stacks, const struct raw_sample *raw,
				const struct user_stack *user, struct live_thread *thread,
				const struct address_space *space)
{
	u32 version = version_tag(space, true);
	const struct cached_frame *slot = cache_slot(stacks, user->frames[0], version);

	return !raw->nr_kernel && !raw->flags && user->is_whole &&
	       thread->trail.frames.count == user->depth && slot->address == user->frames[0] &&
	       slot->version == version &&
	       sink_change_leaf(stacks->sink, &thread->trail, slot->frame);
}

struct interned_stack stacks_intern(struct stacks *stacks, const struct raw_sample *raw,
				    const struct user_stack *user, struct live_thread *thread,
				    struct address_space *space)
{
	bool has_callers;

	if (raw->wait && user->depth && raw->user_stack == RAW_USER_WHOLE && !raw->flags)
		return intern_wait(stacks, raw, thread, space);
	has_callers = user->depth && has_latest_callers(thread, user, space, raw->time_ns);
	if (has_callers && changes_leaf(stacks, raw, user, thread, space))
		return (struct interned_stack){ &thread->trail, thread->trail.stack, 0 };
	return intern_sample(stacks, raw, user, thread, space, has_callers);
}
