// SPDX-License-Identifier: GPL-2.0-only
/* Each instruction of PHP has its own line, so a frame's position is a line, and no table is sent. */
#include <hrsampler/runtimes/php.h>

#include "runtimes/chain.h"
#include "runtimes/definitions.h"

/* Generators that wait in a row of "yield from". */
#define MAX_DELEGATORS 32

#define WORK_OF_A_STEP 45
#define WORK_OF_A_FUNCTION 150

/* In the tag of a function that has been met, so that it ends a run at no further cost. */
#define TAG_IN_C 1

/* A function's first byte. */
#define FUNCTION_IN_C 1
#define FUNCTION_OF_USER 2
#define FUNCTION_EVALUATED 4
/* A counted value's first word has its count, and then its type. */
#define TYPE_OF(word) ((word) >> 32 & 0xf)
#define TYPE_STRING 6

struct php {
	const struct hrs_php_layout *layout;
	struct hrs_walker *walk;
	u64 file, file_hash; /* of the latest function */
	u32 entry_mask; /* 0 beyond a fiber, where the calls of the loop are on another stack */
};

#define MEMBER(php, object, member) hrs_peek((php)->walk, (object) + (php)->layout->member)
#define NEAR(php, object, member) hrs_member((php)->walk, object, (php)->layout->member)

static __always_inline bool is_string(struct php *php, u64 string)
{
	return TYPE_OF(hrs_peek(php->walk, string)) == TYPE_STRING;
}

static __always_inline struct hrs_span text_of(struct php *php, u64 string)
{
	if (!string)
		return (struct hrs_span){};
	if (!is_string(php, string))
		php->walk->failed = true;
	return hrs_span_of(string + php->layout->string_text, MEMBER(php, string, string_length),
			   HRS_MAX_TEXT_BYTES, 0);
}

/* PHP's own hash of a text is weak, but will do together with the address. Not every text has one. */
static __always_inline u64 fold_string(struct php *php, u64 key, u64 string)
{
	struct hrs_object object = hrs_object_at(php->walk, string);
	u64 hash;

	if (!string)
		return key + 1;
	hash = NEAR(php, object, string_hash);
	if (unlikely(!hash)) {
		hrs_charge(php->walk, WORK_OF_A_STEP);
		return hrs_hash_text(php->walk, key, text_of(php, string));
	}
	return hrs_fold(hrs_fold(key, string), hash);
}

/* An instruction of 0 is not known. */
static __always_inline u32 line_of(struct php *php, u64 instruction)
{
	u64 line;

	hrs_note_code(php->walk, hrs_walker_depth(php->walk), instruction, 1);
	return instruction && hrs_try_peek(php->walk, instruction + php->layout->instruction_line,
					   &line) ?
		       line :
		       0;
}

/* The loop keeps its place in a register, and stores it in the frame only before it may be needed. */
static __always_inline u64 place_in_leaf(struct php *php, struct hrs_object function, u64 stored)
{
	u64 into = php->walk->loop_register - NEAR(php, function, function_instructions);
	u32 size = php->layout->instruction_size;

	if (into < (u64)(u32)NEAR(php, function, function_length) * size && !(into & (size - 1)))
		return php->walk->loop_register;
	return stored;
}

/* Returns its name, or 0. An included file has the class of the method that included it. */
static __always_inline u64 class_of(struct php *php, struct hrs_object function, u64 name)
{
	u64 class = NEAR(php, function, function_class);

	return class && name ? MEMBER(php, class, class_name) : 0;
}

static __always_inline u32 flags_of(struct php *php, struct hrs_object frame)
{
	return (u32)NEAR(php, frame, frame_flags) & php->entry_mask ? HRS_FRAME_ENTRY : 0;
}

/* A frame that has yielded is past its instruction. False if it is damaged, or past a limit. */
static __always_inline bool meet_function(struct php *php, struct hrs_object frame,
					  bool has_yielded)
{
	struct hrs_walker *walk = php->walk;
	u64 address = NEAR(php, frame, frame_function);
	struct hrs_object function = hrs_object_at(walk, address);
	struct hrs_met_code *met = hrs_met_slot(walk, address);
	u64 name = NEAR(php, function, function_name);
	u8 kind = hrs_member(walk, function, 0);
	u32 line = 0, first_line = 0, flags = 0;
	u64 file = 0, key;

	if (unlikely(!hrs_spend(walk, WORK_OF_A_FUNCTION)))
		return false;
	if (likely(kind == FUNCTION_OF_USER || kind == FUNCTION_EVALUATED)) {
		u64 instruction = NEAR(php, frame, frame_instruction);

		if (has_yielded)
			instruction -= php->layout->instruction_size;
		else
			flags = flags_of(php, frame);
		if (!walk->last)
			instruction = place_in_leaf(php, function, instruction);
		line = line_of(php, instruction);
		file = NEAR(php, function, function_file);
		first_line = NEAR(php, function, function_first_line);
		if (unlikely(!file))
			return false;
	} else if (unlikely(kind != FUNCTION_IN_C)) {
		return false;
	} else if (!name) {
		/* As the leaf it stands for a missing constructor, and otherwise for a fiber's start. */
		if (walk->last)
			php->entry_mask = 0;
		return !walk->failed;
	}
	if (file != php->file) {
		hrs_charge(walk, WORK_OF_A_STEP / 2);
		php->file = file;
		php->file_hash = file ? fold_string(php, walk->seed, file) : 0;
	}
	key = fold_string(php, hrs_fold(walk->seed + php->file_hash, first_line), name);
	key = fold_string(php, key, class_of(php, function, name));
	if (unlikely(walk->failed))
		return false;
	met->tag = hrs_met_tag(walk, address) ^ (file ? 0 : TAG_IN_C);
	met->key = key;
	/* Only now is there a check: anything but a function has no key that is defined. */
	if (unlikely(hrs_needs_definition(walk, key))) {
		if (!is_string(php, file ?: name))
			return false;
		hrs_define_later(walk, key, address, 0);
	}
	return hrs_put_frame(walk, key, line, flags);
}

static __always_inline void define(struct php *php, const struct hrs_pending_code *pending)
{
	struct hrs_object function = hrs_object_at(php->walk, pending->code);
	struct hrs_code_parts parts = { .code.key = pending->key };
	u64 name = NEAR(php, function, function_name);

	if ((u8)hrs_member(php->walk, function, 0) == FUNCTION_IN_C) {
		parts.code.flags = HRS_CODE_IN_C;
	} else {
		parts.code.first_line = NEAR(php, function, function_first_line);
		parts.part[HRS_CODE_FILE] = text_of(php, NEAR(php, function, function_file));
	}
	parts.part[HRS_CODE_NAME] = text_of(php, name);
	parts.part[HRS_CODE_OWNER] = text_of(php, class_of(php, function, name));
	hrs_define_code(php->walk, &parts);
}

/*
 * A placeholder stands for the generators that wait for the running one. Their links lead inwards,
 * from the one that holds the placeholder. Any other frame without a function stands for nothing.
 */
static __always_inline bool put_delegators(struct php *php, u64 placeholder, u64 running)
{
	u64 generator = placeholder - php->layout->generator_placeholder;
	u64 frames[MAX_DELEGATORS], *next = frames;

	if (MEMBER(php, placeholder, frame_object) != generator)
		return !php->walk->failed;
	for (;; generator = MEMBER(php, generator, generator_delegate)) {
		u64 frame = generator ? MEMBER(php, generator, generator_frame) : 0;

		hrs_charge(php->walk, WORK_OF_A_STEP);
		if (frame && frame == running)
			break;
		if (!frame || next == frames + MAX_DELEGATORS)
			return false;
		*next++ = frame;
	}
	while (next != frames) {
		if (!meet_function(php, hrs_object_at(php->walk, *--next), true))
			return false;
	}
	return true;
}

static __always_inline enum hrs_put put_frame(struct php *php, u64 address, u64 callee)
{
	struct hrs_walker *walk = php->walk;
	struct hrs_object frame = hrs_object_at(walk, address);
	u64 function = NEAR(php, frame, frame_function);
	const struct hrs_met_code *met = hrs_met_slot(walk, function);
	u64 difference = met->tag ^ hrs_met_tag(walk, function);
	u32 line = 0, flags = 0;

	if (unlikely(difference & ~TAG_IN_C)) {
		bool is_put = function ? meet_function(php, frame, false) :
					 put_delegators(php, address, callee);

		return is_put ? HRS_PUT_OTHER : HRS_PUT_NOTHING;
	}
	if (likely(!difference)) {
		line = line_of(php, NEAR(php, frame, frame_instruction));
		flags = flags_of(php, frame);
	}
	return likely(!walk->failed) ? hrs_put_repeat(walk, met, line, flags) : HRS_PUT_NOTHING;
}

/* Returns the first frame that it has left alone, and moves the callee to the one before that. */
static __always_inline u64 put_run(struct php *php, struct hrs_chain *chain, u64 frame, u64 *callee)
{
	const struct hrs_php_layout *layout = php->layout;
	u8 at_function = layout->frame_function, at_previous = layout->frame_previous;
	u8 at_instruction = layout->frame_instruction, at_line = layout->instruction_line;
	struct hrs_walker *walk = php->walk;
	struct hrs_run run = hrs_begin_run(walk, chain->steps_left - 1);

	for (; run.next < run.stop && frame && frame != chain->mark; run.next++) {
		struct hrs_object object = hrs_object_at(walk, frame);
		u64 function = hrs_member(walk, object, at_function), instruction, line;
		const struct hrs_met_code *met = hrs_met_slot(walk, function);

		if (met->tag != hrs_met_tag(walk, function) || flags_of(php, object))
			break;
		instruction = hrs_member(walk, object, at_instruction);
		if (!hrs_try_member(walk, hrs_object_at(walk, instruction), at_line, &line))
			break;
		*run.next = (struct hrs_interp_frame){ .code = met->key, .position = line };
		*callee = frame;
		frame = hrs_member(walk, object, at_previous);
	}
	chain->steps_left -= hrs_end_run(walk, run);
	return frame;
}

static __always_inline enum hrs_interp_outcome follow(struct php *php,
						      const struct hrs_description *description)
{
	u64 frame = MEMBER(php, description->root, globals_frame), callee = 0, is_collecting;
	struct hrs_chain chain = HRS_CHAIN_START;
	struct hrs_walker *walk = php->walk;

	/* The page of the globals has not been touched yet. */
	if (walk->failed)
		return HRS_INTERP_NOT_RUNNING;
	if (description->symbols && hrs_try_peek(walk, description->symbols, &is_collecting) &&
	    (u8)is_collecting)
		walk->section->flags |= HRS_INTERP_COLLECTING;
	while (frame) {
		struct hrs_object object = hrs_object_at(walk, frame);
		enum hrs_put put;

		if (unlikely(!hrs_chain_goes_on(walk, &chain, frame, WORK_OF_A_STEP)))
			return HRS_INTERP_CUT;
		put = put_frame(php, frame, callee);
		if (unlikely(put == HRS_PUT_NOTHING))
			return HRS_INTERP_CUT;
		callee = frame;
		frame = NEAR(php, object, frame_previous);
		if (put == HRS_PUT_REPEAT)
			frame = put_run(php, &chain, frame, &callee);
	}
	return walk->failed ? HRS_INTERP_CUT : HRS_INTERP_WHOLE;
}

static enum hrs_interp_outcome walk_stack(const struct hrs_description *description,
					  struct hrs_walker *walk)
{
	const struct hrs_php_layout *layout = (const void *)description->layout;
	struct php php = { .layout = layout, .walk = walk, .entry_mask = layout->entry_mask };
	enum hrs_interp_outcome outcome;

	if (!hrs_memory_open(walk))
		return HRS_INTERP_CUT;
	outcome = follow(&php, description);
	for (const struct hrs_pending_code *pending; (pending = hrs_next_to_define(walk));)
		define(&php, pending);
	hrs_memory_close();
	return outcome;
}

static bool is_valid(const void *layout)
{
	return hrs_offsets_are_sane(layout, offsetof(struct hrs_php_layout, frame_instruction));
}

const struct hrs_runtime HRS_RUNTIME(php) = { .is_valid = is_valid, .walk = walk_stack };
