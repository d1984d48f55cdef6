// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/interpreted.h"

#include "naming/code_frames.h"
#include "process/binary.h"
#include "runtimes/version.h"

/* A loop pushes fewer words than this for a call, and more lie between two calls of it. */
#define LOOP_SLACK 6
/* After so many samples in a loop without any frame, the layout is taken not to fit. */
#define SETTLED 100

enum leaf_kind {
	LEAF_IN_LOOP,
	LEAF_IN_EMPTY_LOOP,
	LEAF_IN_COLLECTOR,
	LEAF_IN_RUNTIME,
	LEAF_IN_LIBRARY,
	LEAF_IN_GENERATED_CODE,
};

struct interpreted {
	struct runtimes *runtimes;
	struct sink *sink;
	struct codes codes;
	struct code_frames frames;
	struct map noted; /* runtimes that were seen starting or exiting */
	struct map misses; /* by runtime: samples in its loop without frames, until one has some */
	struct map
		nearest_loops; /* by runtime: twice its least loop_distance, plus 1 if met again */

	struct condition_calls condition_calls;

	struct runtime_frames latest;
	/* Scratch space for a merge. */
	ARRAY(u32) numbers; /* of the interpreted frames, leaf first */
	/* For each call of the loop, from the root: how many native frames precede. */
	ARRAY(u32) loops;
	ARRAY(u32) merged;
};

struct interpreted *interpreted_create(struct runtimes *runtimes, struct sink *sink)
{
	struct interpreted *interpreted = xcalloc(1, sizeof(*interpreted));

	interpreted->runtimes = runtimes;
	interpreted->sink = sink;
	code_frames_init(&interpreted->frames, sink);
	return interpreted;
}

void interpreted_destroy(struct interpreted *interpreted)
{
	codes_free(&interpreted->codes);
	code_frames_deinit(&interpreted->frames);
	map_free(&interpreted->noted);
	map_free(&interpreted->misses);
	map_free(&interpreted->condition_calls.verdicts);
	map_free(&interpreted->nearest_loops);
	array_free(&interpreted->numbers);
	array_free(&interpreted->loops);
	array_free(&interpreted->merged);
	free(interpreted);
}

static void name_thread(struct threads *threads, struct live_thread *thread,
			const struct hrs_bytes *bytes)
{
	u64 key = hash_bytes(bytes, sizeof(*bytes) + bytes->size);
	char name[MAX_UTF8_BYTES];

	if (likely(thread->given_name && thread->given_name_key == key))
		return;
	bytes_to_utf8(bytes, name);
	threads_give_name(threads, thread, name);
	thread->given_name_key = key;
}

const struct runtime_frames *interpreted_read(struct interpreted *interpreted,
					      const struct raw_sample *raw, struct threads *threads,
					      struct live_thread *thread)
{
	struct runtime_frames *sample = &interpreted->latest;

	sample->stack.section = raw->interpreted;
	sample->time_ns = raw->time_ns;
	if (!runtimes_find(interpreted->runtimes, raw->interpreted, &sample->instance) ||
	    !codes_read_stack(&interpreted->codes, sample->instance.runtime->language, raw->time_ns,
			      &sample->stack))
		return NULL;
	if (sample->instance.runtime->language->has_one_thread && raw->tid != raw->pid)
		return NULL;
	if (sample->stack.thread_name)
		name_thread(threads, thread, sample->stack.thread_name);
	return sample;
}

void interpreted_note_lock(struct interpreted *interpreted, const struct raw_sample *raw,
			   const struct user_stack *user, struct address_space *space)
{
	struct runtime_frames *sample = &interpreted->latest;

	sample->lock = lock_use_of(&interpreted->condition_calls, &sample->instance,
				   sample->stack.section->flags, raw, user, space);
}

/* A native frame's address as its runtime was linked. The index counts from the root. */
static u64 native_address(const struct runtime_frames *sample, const struct mixed_stack *stack,
			  u32 index)
{
	return stack->addresses[stack->nr_native - 1 - index] - sample->instance.load_bias;
}

static bool is_in_runtime(const struct runtime_frames *sample, const struct mixed_stack *stack,
			  u32 index)
{
	u64 offset;

	return segments_offset_of(&sample->instance.runtime->segments,
				  native_address(sample, stack, index), &offset);
}

static void find_loops(struct interpreted *interpreted, const struct runtime_frames *sample,
		       const struct mixed_stack *stack)
{
	const struct runtime *runtime = sample->instance.runtime;
	struct extent hot = runtime->loop.items[0];
	struct extent cold = runtime->loop.items[runtime->loop.count - 1];
	u32 *loops = array_reserve(&interpreted->loops, stack->nr_native + 1);
	const u64 *leaf = stack->addresses, *root = leaf + stack->nr_native;
	u64 bias = sample->instance.load_bias;

	for (const u64 *at = root; at != leaf;) {
		u64 address = *--at - bias;

		if (likely(!extent_holds(hot, address) && !extent_holds(cold, address)))
			continue;
		if (runtime->language->loop_has_core && at != leaf &&
		    is_in_runtime(sample, stack, root - at))
			at--;
		*loops++ = root - at;
	}
	interpreted->loops.count = loops - interpreted->loops.items;
}

/* Returns how many calls of the loop the frames stand for. A code without a name ends the stack. */
static u32 intern_frames(struct interpreted *interpreted, const struct runtime_frames *sample,
			 bool *is_whole)
{
	const struct interp_stack *interp = &sample->stack;
	u32 *numbers = array_reserve(&interpreted->numbers, interp->nr_frames);
	u32 count, entries = 0;

	for (count = 0; count < interp->nr_frames; count++) {
		const struct hrs_interp_frame *frame = &interp->frames[count];

		numbers[count] = code_frames_get(&interpreted->frames, &interpreted->codes,
						 sample->instance.runtime, frame);
		if (unlikely(numbers[count] == CODE_FRAME_UNKNOWN)) {
			*is_whole = false;
			break;
		}
		entries += frame->flags & HRS_FRAME_ENTRY;
	}
	interpreted->numbers.count = count;
	if (!*is_whole && (!count || !(interp->frames[count - 1].flags & HRS_FRAME_ENTRY)))
		entries++;
	return entries;
}

/* Where frames go when no loop is on the stack: it is about to be called, or the stack is cut. */
static u32 end_of_runtime(const struct runtime_frames *sample, const struct mixed_stack *stack)
{
	u32 end = stack->nr_native;

	while (end && !is_in_runtime(sample, stack, end - 1))
		end--;
	return end;
}

static u32 *copy_frames(u32 *to, const u32 *frames, u32 from, u32 end)
{
	return mempcpy(to, frames + from, (end - from) * sizeof(*frames));
}

/*
 * For a leaf in the loop itself. As a call begins and ends, the frames are still or again those of
 * the call before, whose state is further from sp than a call's own.
 */
static bool is_loop_far(const struct interpreted *interpreted, const struct runtime_frames *sample)
{
	u64 nearest = map_get(&interpreted->nearest_loops, (uintptr_t)sample->instance.runtime) / 2;

	return sample->stack.section->loop_distance > nearest + LOOP_SLACK;
}

/* Returns whether the least distance has been met more than once, so that it is a call's own. */
static bool note_loop_distance(struct interpreted *interpreted, const struct runtime_frames *sample)
{
	u64 key = (uintptr_t)sample->instance.runtime,
	    distance = sample->stack.section->loop_distance;
	u64 note = map_get(&interpreted->nearest_loops, key);

	if (!note || distance + LOOP_SLACK < note / 2)
		note = 2 * distance;
	else if (distance <= note / 2 + LOOP_SLACK)
		note = 2 * min_u64(distance, note / 2) + 1;
	map_set(&interpreted->nearest_loops, key, note);
	return note & 1;
}

/*
 * How many calls of the loop, from the root, run none of the frames. They belong to whoever started
 * this coroutine, or another. The innermost call may have no frame yet, or none any more.
 */
static s32 count_foreign_loops(struct interpreted *interpreted, const struct runtime_frames *sample,
			       const struct mixed_stack *stack, u32 entries, bool *is_sure)
{
	const struct hrs_interp_stack *section = sample->stack.section;
	s32 spare = (s32)interpreted->loops.count - (s32)entries;
	bool is_empty = section->flags & HRS_INTERP_LOOP_IS_EMPTY;

	if (!section->loop_distance || !entries)
		return stack->is_whole && spare == 1 && section->outcome == HRS_INTERP_WHOLE ?
			       0 :
			       spare;
	if (!is_empty && extents_hold(&sample->instance.runtime->loop,
				      native_address(sample, stack, stack->nr_native - 1))) {
		*is_sure = note_loop_distance(interpreted, sample) || spare <= 0;
		is_empty = is_loop_far(interpreted, sample);
	}
	return spare - is_empty;
}

/* The first frame outside the interpreter after a call of the loop, and before the next; or 0. */
static u32 coroutine_entry(const struct runtime_frames *sample, const struct mixed_stack *stack,
			   const u32 *loop)
{
	for (u32 at = loop[0]; at < loop[1]; at++) {
		if (!is_in_runtime(sample, stack, at))
			return at;
	}
	return 0;
}

/* Each call of the loop is followed by the frames that it runs. Returns whether that is certain. */
static bool interleave(struct interpreted *interpreted, const struct runtime_frames *sample,
		       struct mixed_stack *stack, u32 entries, bool is_whole)
{
	const struct hrs_interp_frame *interp = sample->stack.frames;
	s32 nr_loops = (s32)interpreted->loops.count;
	u32 *start = array_reserve(&interpreted->merged, stack->depth + interpreted->numbers.count);
	u32 *loops = interpreted->loops.items, *to = start, done = 0;
	bool is_sure = true;
	s32 loop = count_foreign_loops(interpreted, sample, stack, entries, &is_sure);

	if (is_whole && stack->is_whole && loop < 0)
		loop = 0;
	if (is_whole && loop > 0 && loop < nr_loops && sample->stack.section->loop_distance) {
		done = coroutine_entry(sample, stack, loops + loop - 1);
		stack->is_whole |= done != 0;
	}
	if (!nr_loops)
		loops[nr_loops++] = end_of_runtime(sample, stack);
	/* What lies beyond a broken interpreter stack would pass for the callers of its last frame. */
	if (!is_whole && loop >= 0 && loop < nr_loops && loops[loop])
		done = loops[loop] - 1;
	for (u32 i = interpreted->numbers.count; i--;) {
		bool is_first = i + 1 == interpreted->numbers.count;

		if (interp[i].flags & HRS_FRAME_ENTRY || (is_first && !is_whole)) {
			if (loop >= 0 && loop < nr_loops) {
				to = copy_frames(to, stack->frames, done, loops[loop]);
				done = loops[loop];
			}
			loop++;
		} else if (is_first && loops[0]) {
			/* Methods in C can run before any loop does. */
			done = loops[0] - (entries && loops[0] > 2 ? 2 : 0);
			to = copy_frames(to, stack->frames, 0, done);
		}
		if (likely(interpreted->numbers.items[i] != CODE_FRAME_HIDDEN))
			*to++ = interpreted->numbers.items[i];
	}
	stack->depth = copy_frames(to, stack->frames, done, stack->depth) - start;
	stack->frames = start;
	return is_sure;
}

static const struct code *leaf_code(const struct interpreted *interpreted,
				    const struct runtime_frames *sample)
{
	const struct interp_stack *interp = &sample->stack;

	return interp->nr_frames ? codes_find(&interpreted->codes, interp->frames[0].code) : NULL;
}

/* The lock can change hands while a collection runs a finalizer, so the flag is not enough. */
static bool is_collecting(const struct runtime_frames *sample, const struct mixed_stack *stack)
{
	const struct extents *collector = &sample->instance.runtime->collector;

	if (likely(!(sample->stack.section->flags & HRS_INTERP_COLLECTING)))
		return false;
	for (u32 i = 0; i < stack->nr_native; i++) {
		if (extents_hold(collector, native_address(sample, stack, i)))
			return true;
	}
	return !collector->count || !stack->is_whole;
}

/* What a JIT compiler has made of the program is still the program. */
static bool is_in_a_file(const struct runtime_frames *sample, struct address_space *space,
			 u64 address)
{
	const struct code_range *range = space_find_range(space, address, sample->time_ns);

	return range && range->mapping.binary;
}

/* In a library, or in a function of the interpreter's own that the program has called. */
static bool is_in_native_code(const struct interpreted *interpreted,
			      const struct runtime_frames *sample, struct address_space *space,
			      const struct mixed_stack *stack)
{
	const struct runtime *runtime = sample->instance.runtime;
	u8 opcode = sample->stack.section->opcode;
	size_t nr_loops = interpreted->loops.count;
	const struct code *code;

	if (runtime->calls) {
		if (nr_loops && interpreted->loops.items[nr_loops - 1] == stack->nr_native)
			return false;
		if (opcode && strchr(runtime->calls, opcode))
			return true;
	} else if ((code = leaf_code(interpreted, sample)) && code->is_in_c) {
		return true;
	}
	return !is_in_runtime(sample, stack, stack->nr_native - 1) &&
	       is_in_a_file(sample, space, stack->addresses[0]);
}

/*
 * Each call of the loop is there, or about to be. The stack ends inside the interpreter, or in
 * the function of libc that started it, for which the module has no table yet.
 */
static bool lacks_only_its_start(const struct interpreted *interpreted,
				 const struct runtime_frames *sample,
				 const struct mixed_stack *stack, u32 entries)
{
	if (!entries || interpreted->loops.count + 1 < entries)
		return false;
	return is_in_runtime(sample, stack, 0) ||
	       (interpreted->loops.count >= entries && stack->nr_native > 2 &&
		is_in_runtime(sample, stack, 1));
}

static void note_absence(struct interpreted *interpreted, const struct runtime_frames *sample)
{
	char *note;

	if (map_get(&interpreted->noted, (uintptr_t)sample->instance.runtime))
		return;
	map_set(&interpreted->noted, (uintptr_t)sample->instance.runtime, 1);
	note = xasprintf(
		"%s shows native frames only while it starts or exits, and in threads that run none of its code",
		sample->instance.runtime->title);
	sink_add_note(interpreted->sink, note);
	free(note);
}

/* A build can differ from its version's layout in ways that its file does not show. */
static void note_outcome(struct interpreted *interpreted, const struct runtime_frames *sample)
{
	const struct hrs_interp_stack *section = sample->stack.section;
	u64 key = (uintptr_t)sample->instance.runtime, misses = map_get(&interpreted->misses, key);

	if (likely(misses == SETTLED) || !interpreted->loops.count)
		return;
	if (section->nr_frames)
		misses = SETTLED;
	else if (section->outcome != HRS_INTERP_CUT && ++misses == SETTLED)
		runtimes_warn(interpreted->runtimes, sample->instance.runtime, UNKNOWN_BUILD);
	map_set(&interpreted->misses, key, misses);
}

void interpreted_merge(struct interpreted *interpreted, const struct runtime_frames *sample,
		       struct address_space *space, struct mixed_stack *stack)
{
	bool is_whole;
	u32 entries;

	find_loops(interpreted, sample, stack);
	note_outcome(interpreted, sample);
	if (unlikely(sample->stack.section->outcome > HRS_INTERP_CUT)) {
		note_absence(interpreted, sample);
		return;
	}
	is_whole = sample->stack.section->outcome == HRS_INTERP_WHOLE;
	entries = intern_frames(interpreted, sample, &is_whole);
	if (is_collecting(sample, stack))
		stack->flags |= SAMPLE_GARBAGE_COLLECTION;
	else if (is_in_native_code(interpreted, sample, space, stack))
		stack->flags |= SAMPLE_NATIVE_CALL;
	if (sample->instance.runtime->language->has_far_roots &&
	    lacks_only_its_start(interpreted, sample, stack, entries))
		stack->is_whole = true;
	is_whole &= interleave(interpreted, sample, stack, entries, is_whole);
	stack->is_whole &= is_whole;
}

/* All that the merge asks of the leaf's address. */
static enum leaf_kind leaf_kind(const struct interpreted *interpreted,
				const struct runtime_frames *sample, struct address_space *space,
				const struct mixed_stack *stack)
{
	const struct runtime *runtime = sample->instance.runtime;
	u64 address = native_address(sample, stack, stack->nr_native - 1);

	if (extents_hold(&runtime->loop, address))
		return is_loop_far(interpreted, sample) ? LEAF_IN_EMPTY_LOOP : LEAF_IN_LOOP;
	if (sample->stack.section->flags & HRS_INTERP_COLLECTING &&
	    extents_hold(&runtime->collector, address))
		return LEAF_IN_COLLECTOR;
	if (is_in_runtime(sample, stack, stack->nr_native - 1))
		return LEAF_IN_RUNTIME;
	return is_in_a_file(sample, space, stack->addresses[0]) ? LEAF_IN_LIBRARY :
								  LEAF_IN_GENERATED_CODE;
}

u64 interpreted_key(const struct interpreted *interpreted, const struct runtime_frames *sample,
		    struct address_space *space, const struct mixed_stack *stack)
{
	const struct hrs_interp_stack *section = sample->stack.section;
	struct hrs_interp_stack header = *section;
	u64 key, words[sizeof(header) / sizeof(u64)];

	if (unlikely(!stack->is_whole || section->flags & HRS_INTERP_DEFINES))
		return 0;
	/* Each of these has to be counted, until it is clear whether the layout fits. */
	if (unlikely(!section->nr_frames) &&
	    map_get(&interpreted->misses, (uintptr_t)sample->instance.runtime) != SETTLED)
		return 0;
	/* Frames of code may be let go when an epoch ends. */
	key = (u64)interpreted->frames.epoch << 32 | leaf_kind(interpreted, sample, space, stack);
	key = hash_words(hash_u64(key), stack->addresses + 1, stack->nr_native - 1);
	/* The distance varies with the leaf, and its kind has all that follows from it. */
	header.loop_distance = 0;
	memcpy(words, &header, sizeof(header));
	key = hash_words(key, words, ARRAY_SIZE(words));
	return hash_words(key, (const u64 *)(section + 1),
			  (section->size - sizeof(*section)) / sizeof(u64));
}

enum state interpreted_wait_kind(const struct interpreted *interpreted,
				 const struct runtime_frames *sample, const struct raw_wait *wait,
				 enum state by_kernel)
{
	const struct code *code = leaf_code(interpreted, sample);

	if (sample->lock.awaits && by_kernel != STATE_STOPPED)
		return STATE_LOCK_WAIT;
	if (!code || code->wait == STATE_RUNNING || wait->flags & WAIT_UNINTERRUPTIBLE ||
	    (by_kernel != STATE_IO_WAIT && by_kernel != STATE_LOCK_WAIT))
		return by_kernel;
	/* A sleep that another thread ends was a wait for that thread. */
	if (by_kernel == STATE_LOCK_WAIT && wait->flags & WAIT_WOKEN_BY_THREAD)
		return by_kernel;
	return code->wait;
}

void interpreted_collect(struct interpreted *interpreted, u64 horizon_ns)
{
	for (char *warning; (warning = runtimes_take_warning(interpreted->runtimes));
	     free(warning)) {
		notice("%s", warning);
		sink_add_note(interpreted->sink, warning);
	}
	codes_collect(&interpreted->codes, horizon_ns);
	code_frames_collect(&interpreted->frames, horizon_ns);
}
