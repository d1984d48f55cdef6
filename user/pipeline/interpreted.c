// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/interpreted.h"

#include "pipeline/code_frames.h"
#include "process/binary.h"

enum leaf_kind {
	LEAF_IN_LOOP,
	LEAF_IN_COLLECTOR,
	LEAF_IN_RUNTIME,
	LEAF_IN_LIBRARY,
	LEAF_IN_GENERATED_CODE,
};

struct interpreted {
	struct runtimes *runtimes;
	struct writer *writer;
	struct codes codes;
	struct code_frames frames;
	struct map noted; /* runtimes that were seen starting or exiting */

	/* Of the latest sample. Without a runtime, its section was of no use. */
	const struct runtime *runtime;
	struct chain chain;
	u64 time_ns;
	ARRAY(u32) numbers; /* of the chain's frames, leaf first */
	/* For each call of the loop, from the root: how many native frames precede. */
	ARRAY(u32) loops;
	ARRAY(u32) merged;
};

struct interpreted *interpreted_create(struct runtimes *runtimes, struct writer *writer)
{
	struct interpreted *interpreted = xcalloc(1, sizeof(*interpreted));

	interpreted->runtimes = runtimes;
	interpreted->writer = writer;
	code_frames_init(&interpreted->frames, writer);
	return interpreted;
}

void interpreted_destroy(struct interpreted *interpreted)
{
	codes_free(&interpreted->codes);
	code_frames_deinit(&interpreted->frames);
	map_free(&interpreted->noted);
	array_free(&interpreted->chain.gathered);
	array_free(&interpreted->numbers);
	array_free(&interpreted->loops);
	array_free(&interpreted->merged);
	free(interpreted);
}

static const struct hrs_chain_section *section_of(const struct hrs_sample *raw)
{
	size_t at = raw->record.fixed_size + (raw->nr_kernel + raw->nr_user) * sizeof(u64);
	const struct hrs_chain_section *section = (const void *)((const u8 *)raw + at);

	if (raw->record.size - at < sizeof(*section) ||
	    section->section.type != HRS_SECTION_CHAIN ||
	    section->section.size < sizeof(*section) ||
	    section->section.size > raw->record.size - at)
		return NULL;
	return section;
}

static void name_thread(struct threads *threads, struct live_thread *thread,
			const struct hrs_bytes *bytes)
{
	u64 key = hash_bytes(bytes, sizeof(*bytes) + bytes->size);
	char name[MOST_UTF8_BYTES];

	if (likely(thread->given_name && thread->given_name_key == key))
		return;
	bytes_to_utf8(bytes, name);
	threads_give_name(threads, thread, name);
	thread->given_name_key = key;
}

void interpreted_read(struct interpreted *interpreted, const struct hrs_sample *raw,
		      struct address_space *space, struct threads *threads,
		      struct live_thread *thread)
{
	const struct hrs_chain_section *section = section_of(raw);
	const struct runtime *runtime =
		section ? runtimes_find(interpreted->runtimes, section) : NULL;

	interpreted->runtime = NULL;
	interpreted->chain.section = section;
	interpreted->time_ns = raw->time_ns;
	if (!runtime || !codes_read_chain(&interpreted->codes, runtime->language, raw->time_ns,
					  &interpreted->chain))
		return;
	interpreted->runtime = runtime;
	if (unlikely(section->flags & HRS_CHAIN_INHERITED) && space && !space->is_described)
		space->is_described = runtimes_adopt(interpreted->runtimes, raw->tid, section) ||
				      runtimes_adopt(interpreted->runtimes, raw->pid, section);
	if (interpreted->chain.thread_name)
		name_thread(threads, thread, interpreted->chain.thread_name);
}

/* As its runtime was linked. Frames are counted from the root. */
static u64 native_address(const struct interpreted *interpreted, const struct mixed_stack *stack,
			  u32 index)
{
	return stack->addresses[stack->nr_native - 1 - index] -
	       chain_load_bias(interpreted->chain.section);
}

static bool is_in_runtime(const struct interpreted *interpreted, const struct mixed_stack *stack,
			  u32 index)
{
	u64 offset;

	return segments_offset_of(&interpreted->runtime->segments,
				  native_address(interpreted, stack, index), &offset);
}

static void find_loops(struct interpreted *interpreted, const struct mixed_stack *stack)
{
	const struct runtime *runtime = interpreted->runtime;
	struct extent hot = runtime->loop.items[0];
	struct extent cold = runtime->loop.items[runtime->loop.count - 1];
	u32 *loops = array_reserve(&interpreted->loops, stack->nr_native + 1);
	const u64 *leaf = stack->addresses, *root = leaf + stack->nr_native;
	u64 bias = chain_load_bias(interpreted->chain.section);

	for (const u64 *at = root; at != leaf;) {
		u64 address = *--at - bias;

		if (likely(!extent_holds(hot, address) && !extent_holds(cold, address)))
			continue;
		if (runtime->loop_has_core && at != leaf &&
		    is_in_runtime(interpreted, stack, root - at))
			at--;
		*loops++ = root - at;
	}
	interpreted->loops.count = loops - interpreted->loops.items;
}

/* Returns how many calls of the loop they stand for. A code without a name ends the chain. */
static u32 number_frames(struct interpreted *interpreted, bool *is_whole)
{
	const struct chain *chain = &interpreted->chain;
	u32 *numbers = array_reserve(&interpreted->numbers, chain->nr_frames);
	u32 count, entries = 0;

	for (count = 0; count < chain->nr_frames; count++) {
		const struct hrs_chain_frame *frame = &chain->frames[count];

		numbers[count] = code_frames_get(&interpreted->frames, &interpreted->codes,
						 interpreted->runtime, frame);
		if (unlikely(numbers[count] == CODE_FRAME_UNKNOWN)) {
			*is_whole = false;
			break;
		}
		entries += frame->flags & HRS_FRAME_ENTRY;
	}
	interpreted->numbers.count = count;
	if (!*is_whole && (!count || !(chain->frames[count - 1].flags & HRS_FRAME_ENTRY)))
		entries++;
	return entries;
}

/* Where frames go when no loop is on the stack: it is about to be called, or the stack is cut. */
static u32 end_of_runtime(const struct interpreted *interpreted, const struct mixed_stack *stack)
{
	u32 end = stack->nr_native;

	while (end && !is_in_runtime(interpreted, stack, end - 1))
		end--;
	return end;
}

static u32 *copy_frames(u32 *to, const u32 *frames, u32 from, u32 end)
{
	return mempcpy(to, frames + from, (end - from) * sizeof(*frames));
}

/*
 * Each call of the loop is followed by the frames that it runs. The two are paired from the root,
 * since the innermost call may have no frame yet, or none any more; and from the leaf if either
 * side lacks its root.
 */
static void interleave(struct interpreted *interpreted, struct mixed_stack *stack, u32 entries,
		       bool is_whole)
{
	const struct hrs_chain_frame *chain = interpreted->chain.frames;
	s32 nr_loops = (s32)interpreted->loops.count, spare = nr_loops - (s32)entries;
	bool from_root = is_whole && stack->is_whole && spare <= 1;
	u32 *start = array_reserve(&interpreted->merged, stack->depth + interpreted->numbers.count);
	u32 *loops = interpreted->loops.items, *to = start, done = 0;
	s32 loop = from_root ? 0 : spare;

	if (!nr_loops)
		loops[nr_loops++] = end_of_runtime(interpreted, stack);
	/* What lies beyond a broken chain would pass for the callers of its last frame. */
	if (!is_whole && loop >= 0 && loop < nr_loops && loops[loop])
		done = loops[loop] - 1;
	for (u32 i = interpreted->numbers.count; i--;) {
		bool is_first = i + 1 == interpreted->numbers.count;

		if (chain[i].flags & HRS_FRAME_ENTRY || (is_first && !is_whole)) {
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
}

static const struct code *leaf_code(const struct interpreted *interpreted)
{
	const struct chain *chain = &interpreted->chain;

	return chain->nr_frames ? codes_find(&interpreted->codes, chain->frames[0].code) : NULL;
}

/* The lock can change hands while a collection runs a finalizer, so the flag is not enough. */
static bool is_collecting(const struct interpreted *interpreted, const struct mixed_stack *stack)
{
	const struct extents *collector = &interpreted->runtime->collector;

	if (likely(!(interpreted->chain.section->flags & HRS_CHAIN_COLLECTING)))
		return false;
	for (u32 i = 0; i < stack->nr_native; i++) {
		if (extents_hold(collector, native_address(interpreted, stack, i)))
			return true;
	}
	return !collector->count || !stack->is_whole;
}

/* What a JIT compiler has made of the program is still the program. */
static bool is_in_a_file(const struct interpreted *interpreted, struct address_space *space,
			 u64 address)
{
	const struct code_range *range = space_find_range(space, address, interpreted->time_ns);

	return range && range->mapping.binary;
}

/* In a library, or in a function of the interpreter's own that the program has called. */
static bool is_in_native_code(const struct interpreted *interpreted, struct address_space *space,
			      const struct mixed_stack *stack)
{
	const struct runtime *runtime = interpreted->runtime;
	u8 opcode = interpreted->chain.section->opcode;
	size_t nr_loops = interpreted->loops.count;
	const struct code *code;

	if (runtime->calls) {
		if (nr_loops && interpreted->loops.items[nr_loops - 1] == stack->nr_native)
			return false;
		if (opcode && strchr(runtime->calls, opcode))
			return true;
	} else if ((code = leaf_code(interpreted)) && code->is_in_c) {
		return true;
	}
	return !is_in_runtime(interpreted, stack, stack->nr_native - 1) &&
	       is_in_a_file(interpreted, space, stack->addresses[0]);
}

/*
 * Each call of the loop is there, or about to be. The stack ends inside the interpreter, or in
 * the function of libc that started it, for which the module has no table yet.
 */
static bool lacks_only_its_start(const struct interpreted *interpreted,
				 const struct mixed_stack *stack, u32 entries)
{
	if (!entries || interpreted->loops.count + 1 < entries)
		return false;
	return is_in_runtime(interpreted, stack, 0) ||
	       (interpreted->loops.count >= entries && stack->nr_native > 2 &&
		is_in_runtime(interpreted, stack, 1));
}

static void note_absence(struct interpreted *interpreted)
{
	char *note;

	if (map_get(&interpreted->noted, (uintptr_t)interpreted->runtime))
		return;
	map_set(&interpreted->noted, (uintptr_t)interpreted->runtime, 1);
	note = xasprintf(
		"%s shows native frames only while it starts or exits, and in threads that run none of its code",
		interpreted->runtime->title);
	writer_add_note(interpreted->writer, note);
	free(note);
}

u32 interpreted_depth(const struct interpreted *interpreted)
{
	return interpreted->runtime ? interpreted->chain.nr_frames : 0;
}

void interpreted_merge(struct interpreted *interpreted, struct address_space *space,
		       struct mixed_stack *stack)
{
	bool is_whole;
	u32 entries;

	if (unlikely(!interpreted->runtime || !stack->nr_native))
		return;
	if (unlikely(interpreted->chain.section->outcome > HRS_CHAIN_CUT)) {
		note_absence(interpreted);
		return;
	}
	is_whole = interpreted->chain.section->outcome == HRS_CHAIN_WHOLE;
	entries = number_frames(interpreted, &is_whole);
	find_loops(interpreted, stack);
	if (is_collecting(interpreted, stack))
		stack->flags |= SAMPLE_GARBAGE_COLLECTION;
	else if (is_in_native_code(interpreted, space, stack))
		stack->flags |= SAMPLE_NATIVE_CALL;
	if (interpreted->runtime->has_far_roots &&
	    lacks_only_its_start(interpreted, stack, entries))
		stack->is_whole = true;
	interleave(interpreted, stack, entries, is_whole);
	stack->is_whole &= is_whole;
}

/* All that the merge asks of the leaf's address. */
static enum leaf_kind leaf_kind(const struct interpreted *interpreted, struct address_space *space,
				const struct mixed_stack *stack)
{
	const struct runtime *runtime = interpreted->runtime;
	u64 address = native_address(interpreted, stack, stack->nr_native - 1);

	if (extents_hold(&runtime->loop, address))
		return LEAF_IN_LOOP;
	if (interpreted->chain.section->flags & HRS_CHAIN_COLLECTING &&
	    extents_hold(&runtime->collector, address))
		return LEAF_IN_COLLECTOR;
	if (is_in_runtime(interpreted, stack, stack->nr_native - 1))
		return LEAF_IN_RUNTIME;
	return is_in_a_file(interpreted, space, stack->addresses[0]) ? LEAF_IN_LIBRARY :
								       LEAF_IN_GENERATED_CODE;
}

u64 interpreted_key(const struct interpreted *interpreted, struct address_space *space,
		    const struct mixed_stack *stack)
{
	const struct hrs_chain_section *section = interpreted->chain.section;
	u64 key;

	if (unlikely(!interpreted->runtime || !stack->is_whole ||
		     section->flags & HRS_CHAIN_DEFINES))
		return 0;
	/* Frames of code may be let go when an epoch ends. */
	key = (u64)interpreted->frames.epoch << 32 | leaf_kind(interpreted, space, stack);
	key = hash_words(hash_u64(key), stack->addresses + 1, stack->nr_native - 1);
	return hash_words(key, (const u64 *)section, section->section.size / sizeof(u64));
}

enum state interpreted_wait_kind(const struct interpreted *interpreted, const struct hrs_wait *wait,
				 enum state by_kernel)
{
	const struct code *code = interpreted->runtime ? leaf_code(interpreted) : NULL;

	if (!code || code->wait == STATE_RUNNING || wait->flags & HRS_WAIT_UNINTERRUPTIBLE ||
	    (by_kernel != STATE_IO_WAIT && by_kernel != STATE_LOCK_WAIT))
		return by_kernel;
	/* After its sleep, a thread waits in the same method for the interpreter's lock. */
	if (by_kernel == STATE_LOCK_WAIT &&
	    (wait->flags & HRS_WAIT_WOKEN_BY_THREAD ||
	     interpreted->chain.section->flags & HRS_CHAIN_AWAITS_LOCK))
		return by_kernel;
	return code->wait;
}

void interpreted_collect(struct interpreted *interpreted, u64 horizon_ns)
{
	for (char *warning; (warning = runtimes_take_warning(interpreted->runtimes));
	     free(warning)) {
		notice("%s", warning);
		writer_add_note(interpreted->writer, warning);
	}
	codes_collect(&interpreted->codes, horizon_ns);
	code_frames_collect(&interpreted->frames, horizon_ns);
}
