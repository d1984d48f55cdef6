// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/late_frames.h"

#include "base/clock.h"

/* While an instruction runs, the loop's pointer may be past it and its inline caches. */
#define LONGEST_INSTRUCTION 32
#define SMALLEST_INSTRUCTION 2
#define SAVED_BY_CALLEE 56
#define MAX_SITES 65536
#define MOST_VOTES 16

/* The calls of the loop on a native stack, by their frames' distance from the leaf. */
struct loops {
	u32 count, innermost, outermost;
};

static struct loops find_loops(const struct runtime_instance *instance,
			       const struct user_stack *user)
{
	struct loops loops = { 0 };

	for (u32 i = 0; i < user->depth; i++) {
		if (!extents_hold(&instance->runtime->loop, user->frames[i] - instance->load_bias))
			continue;
		loops.outermost = i - (i && instance->runtime->language->loop_has_core);
		if (!loops.count++)
			loops.innermost = loops.outermost;
	}
	return loops;
}

/* The registers of a frame, counted from the leaf. */
static void unwind_to(struct copy_unwinder *copies, const struct raw_sample *raw,
		      struct address_space *space, u32 frame, struct unwind_state *state)
{
	u64 frames[frame + 1];
	struct unwound unwound = { frames, copies->ranges, .max_depth = frame };

	unwind_state_init(state, raw->copy);
	unwind(copies->unwinder, state, space, raw->time_ns, &unwound);
}

/*
 * Some calls leave the loop's place in its frame, among stale ones. But if all of that frame, the return
 * address and what the callee has saved were still as sampled, then so was the place.
 */
static bool is_in_same_call(struct copy_unwinder *copies, const struct raw_sample *raw,
			    struct address_space *space, u32 loop)
{
	u64 sp = raw->copy->registers[DWARF_SP], from, to;
	struct unwind_state state;

	unwind_to(copies, raw, space, loop, &state);
	from = earlier_by(state.registers[DWARF_SP] - sp, SAVED_BY_CALLEE);
	unwind_to(copies, raw, space, loop + 1, &state);
	to = state.registers[DWARF_SP] - sp;
	if (!loop || to <= from || to > LATE_WINDOW_BYTES)
		return false;
	for (u64 line = from / LATE_LINE_BYTES; line * LATE_LINE_BYTES < to; line++) {
		if (!(raw->late.unchanged[line / 8] >> line % 8 & 1))
			return false;
	}
	return true;
}

/* Where in the code the loop's registers point: the position itself if they agree with it; or -1. */
static s64 position_by_registers(struct copy_unwinder *copies, const struct raw_sample *raw,
				 struct address_space *space, u32 loop, s64 position)
{
	struct unwind_state state;
	s64 found = -1;
	u64 value;

	unwind_to(copies, raw, space, loop, &state);
	for (u32 number = 0; number < NR_REGISTERS; number++) {
		if (!unwind_state_get(&state, number, &value) ||
		    value - raw->late.code_start > raw->late.code_size)
			continue;
		value -= raw->late.code_start;
		if (value - position <= LONGEST_INSTRUCTION)
			return position;
		/* The loop may keep the start of the instructions in a register too. */
		if (!value)
			continue;
		found = (s64)max_u64(found < 0 ? 0 : found,
				     earlier_by(value, SMALLEST_INSTRUCTION));
	}
	return found;
}

/* The function is the same, and has gone on to another line. */
static void move_leaf(struct late_frames *late, s64 position)
{
	const struct hrs_interp_stack *read = late->sample.interpreted;
	struct hrs_interp_stack *section =
		(void *)array_reserve(&late->section, read->size / sizeof(u64));

	memcpy(section, read, read->size);
	section->opcode = 0;
	((struct hrs_interp_frame *)(section + 1))->position = (s32)position;
	late->sample.interpreted = section;
}

/*
 * A thread may leave a call and come back while it is read, so the stack has a say only where registers
 * seldom agree. Returns whether they mostly do, at this address in the loop.
 */
static bool vote(struct late_frames *late, u64 site, bool registers_agree)
{
	/* The first reads of a thread are the least close together, so they must not decide. */
	u64 votes = map_get(&late->votes_for_registers, site) ?: MOST_VOTES;

	votes = registers_agree ? min_u64(votes + 1, MOST_VOTES) : max_u64(votes - 1, 1);
	if (late->votes_for_registers.count == MAX_SITES)
		map_free(&late->votes_for_registers);
	map_set(&late->votes_for_registers, site, votes);
	return votes > 1;
}

static bool is_vouched_for(struct late_frames *late, struct copy_unwinder *copies,
			   const struct runtime_frames *frames, struct address_space *space,
			   struct loops loops, u64 site)
{
	const struct interp_stack *stack = &frames->stack;
	const struct late_read *code = &late->sample.late;
	s64 read, sampled;

	if (!code->code_size || code->code_frame >= stack->nr_frames || !late->sample.copy ||
	    interp_stack_entries(stack) != loops.count)
		return false;
	read = frames->instance.runtime->language->has_lines_for_positions ?
		       0 :
		       stack->frames[code->code_frame].position;
	sampled = position_by_registers(copies, &late->sample, space, loops.innermost,
					read < 0 ? 0 : read);
	if (sampled == read)
		vote(late, site, true);
	else if (is_in_same_call(copies, &late->sample, space, loops.innermost) &&
		 !vote(late, site, false))
		return true;
	/* From another place, it may have called other methods in C. */
	if (sampled < 0 || (sampled != read && code->code_frame))
		return false;
	if (sampled != read)
		move_leaf(late, sampled);
	return true;
}

const struct raw_sample *late_frames_fit(struct late_frames *late, struct copy_unwinder *copies,
					 const struct raw_sample *raw,
					 const struct runtime_frames *frames,
					 struct address_space *space, struct user_stack *user)
{
	struct loops loops = find_loops(&frames->instance, user);

	late->sample = *raw;
	if (!loops.count)
		late->sample.interpreted = NULL;
	if (!loops.count || !frames->stack.nr_frames ||
	    is_vouched_for(late, copies, frames, space, loops, user->frames[loops.innermost]))
		return &late->sample;
	late->sample.frames += raw->nr_kernel;
	late->sample.nr_kernel = 0;
	late->sample.flags &= ~RAW_KERNEL_CUT;
	user->frames += loops.outermost;
	user->depth -= loops.outermost;
	return &late->sample;
}
