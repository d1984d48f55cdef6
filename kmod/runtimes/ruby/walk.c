// SPDX-License-Identifier: GPL-2.0-only
#include <hrsampler/runtimes/ruby.h>

#include "runtimes/definitions.h"

#define MAX_NESTED_BLOCKS 32
#define MAX_CLASS_VARIABLES 8
#define MAX_SHAPES 256
#define SHAPE_SHIFT 32
#define YJIT_FRAME_BYTES 32

#define WORK_OF_A_STEP 45
#define WORK_OF_A_LINK 14
#define WORK_OF_A_FUNCTION 143
#define WORK_OF_CONTENTS 130
#define WORK_OF_PARTS 200

/* An object's first word. These have been the same in every release that has a layout. */
#define TYPE_MASK 0x1f
#define TYPE_CLASS 0x02
#define TYPE_MODULE 0x03
#define TYPE_STRING 0x05
#define TYPE_ARRAY 0x07
#define INTERNAL_MASK 0xf01f
#define INTERNAL_SPECIAL_VARIABLES 0x201a
#define INTERNAL_METHOD 0x601a
#define INTERNAL_CODE 0x701a
#define STRING_IS_APART 0x2000
#define STRING_IS_LITERAL 0x40002000 /* apart, and never freed */
#define STRING_LENGTH_SHIFT 14
#define ARRAY_IS_EMBEDDED 0x2000

/* An environment has its flags at word 0, the one around it at -1, and its method at -2. */
#define MAGIC_MASK 0x7fff0001
#define MAGIC_METHOD 0x11110001
#define MAGIC_C_METHOD 0x55550001
#define MAGIC_EVAL 0x77770001
#define MAGIC_DUMMY 0x79990001
#define ENVIRONMENT_IS_LOCAL 0x02
#define ENVIRONMENT_IS_ENTRY 0x20
#define ENVIRONMENT_IS_C 0x80

/* From another thread, and from a signal. */
#define WAKING_INTERRUPTS 0x0a

#define ID_SCOPE_MASK 0x0e
#define ID_SHIFT 4
#define IDS_IN_A_ROW 512
#define TABLE_ENTRY_SIZE 24

/* The index of positions has a word for each 9 of the first 54, and then a block for each 512. */
#define FIRST_POSITIONS 54
#define FIRST_POSITIONS_SIZE 48
#define POSITION_BLOCK_SIZE 80

struct ruby {
	const struct hrs_ruby_layout *layout;
	struct hrs_walker *walk;
	u64 symbols, vm;
	u64 path, path_hash; /* of the latest frame; nothing can be freed during a walk */
};

#define MEMBER(ruby, object, member) hrs_peek((ruby)->walk, (object) + (ruby)->layout->member)
#define NEAR(ruby, object, member) hrs_member((ruby)->walk, object, (ruby)->layout->member)

/* An object's flags, or 0 for nil, numbers and other immediate values. */
static __always_inline u64 flags_of(struct ruby *rb, u64 value)
{
	return value % 8 || value < PAGE_SIZE ? 0 : hrs_peek(rb->walk, value);
}

/* A string's bytes. Anything else gives an empty span. */
static __always_inline struct hrs_span text_of(struct ruby *rb, u64 string)
{
	const struct hrs_ruby_layout *layout = rb->layout;
	u64 flags = flags_of(rb, string), data = string + layout->string_embedded, size;

	if ((flags & TYPE_MASK) != TYPE_STRING)
		return (struct hrs_span){};
	if (flags & STRING_IS_APART)
		data = MEMBER(rb, string, string_pointer);
	if (flags & STRING_IS_APART || !layout->string_embedded_length_mask)
		size = MEMBER(rb, string, string_length);
	else
		size = (flags & layout->string_embedded_length_mask) >> STRING_LENGTH_SHIFT;
	return hrs_span_of(data, size, HRS_MAX_TEXT_BYTES, 0);
}

static __always_inline u64 element(struct ruby *rb, u64 array, u64 index)
{
	u64 flags = flags_of(rb, array);

	if ((flags & TYPE_MASK) != TYPE_ARRAY)
		return 0;
	array = flags & ARRAY_IS_EMBEDDED ? array + rb->layout->array_embedded :
					    MEMBER(rb, array, array_pointer);
	return hrs_peek(rb->walk, array + index * 8);
}

static __always_inline u64 name_of_id(struct ruby *rb, u64 id)
{
	u64 serial = id > rb->layout->last_operator_id ? id >> ID_SHIFT : id, row;

	if (!rb->symbols)
		return 0;
	row = element(rb, MEMBER(rb, rb->symbols, symbols_names), serial / IDS_IN_A_ROW);
	return element(rb, row, serial % IDS_IN_A_ROW * 2);
}

static __always_inline u64 hidden_in_table(struct ruby *rb, u64 class)
{
	u64 table = MEMBER(rb, MEMBER(rb, class, class_extension), extension_variables);
	u64 entry = table ? MEMBER(rb, table, table_entries) : 0;
	u64 count = table ? MEMBER(rb, table, table_count) : 0;

	for (u32 i = 0; i < count && i < MAX_CLASS_VARIABLES; i++, entry += TABLE_ENTRY_SIZE) {
		hrs_charge(rb->walk, WORK_OF_A_LINK);
		if (!(hrs_peek(rb->walk, entry + 8) & ID_SCOPE_MASK))
			return hrs_peek(rb->walk, entry + 16);
	}
	return 0;
}

/* A shape adds one variable to its parent's, or has no name. */
static __always_inline u64 hidden_by_shape(struct ruby *rb, u64 class)
{
	u64 shapes = MEMBER(rb, rb->vm, vm_shapes), id = hrs_peek(rb->walk, class) >> SHAPE_SHIFT;
	u64 count = 0;

	for (u32 left = MAX_SHAPES; !rb->walk->failed; left--) {
		u64 shape = shapes + id * rb->layout->shape_size;
		u64 name = MEMBER(rb, shape, shape_name);

		hrs_charge(rb->walk, 3 * WORK_OF_A_LINK);
		if (!(u32)MEMBER(rb, shape, shape_count))
			break;
		if (!left)
			return 0;
		if (name && !(name & ID_SCOPE_MASK))
			count = (u32)MEMBER(rb, shape, shape_count);
		id = (u32)MEMBER(rb, shape, shape_parent);
	}
	return count ? hrs_peek(rb->walk, MEMBER(rb, class, class_variables) + 8 * (count - 1)) : 0;
}

/* A class's path, or a singleton's object, is its first variable that has no sigil. */
static __always_inline u64 hidden_variable(struct ruby *rb, u64 class)
{
	return rb->layout->vm_shapes ? hidden_by_shape(rb, class) : hidden_in_table(rb, class);
}

static __always_inline bool is_module(u64 flags)
{
	return (flags & TYPE_MASK) == TYPE_CLASS || (flags & TYPE_MASK) == TYPE_MODULE;
}

static __always_inline struct hrs_span owner_of(struct ruby *rb, u64 method, u32 *code_flags)
{
	const struct hrs_ruby_layout *layout = rb->layout;
	u64 owner = MEMBER(rb, method, method_owner), flags = flags_of(rb, owner), path = 0;

	if ((flags & TYPE_MASK) == TYPE_CLASS && flags & layout->singleton_mask) {
		*code_flags |= HRS_CODE_SINGLETON;
		owner = layout->class_attached ? MEMBER(rb, owner, class_attached) :
						 hidden_variable(rb, owner);
		flags = flags_of(rb, owner);
	}
	if (is_module(flags))
		path = layout->class_path ? MEMBER(rb, owner, class_path) :
					    hidden_variable(rb, owner);
	return text_of(rb, path);
}

/* Each kind of frame has a pattern such as 0x1111, 0x2222 or 0x7888 in the upper half. */
static __always_inline bool is_magic(u64 magic)
{
	return magic & 1 && magic >> 28 && (magic >> 16 & 0xf) == (magic >> 20 & 0xf);
}

/* A block belongs to the method in which it is written. Returns what that environment has for one. */
static __always_inline u64 method_word(struct ruby *rb, u64 environment, u64 flags,
				       bool *is_evaluated)
{
	for (int i = 0; !(flags & ENVIRONMENT_IS_LOCAL); i++) {
		if (i == MAX_NESTED_BLOCKS || rb->walk->failed)
			return 0;
		hrs_charge(rb->walk, WORK_OF_A_LINK);
		*is_evaluated |= (flags & MAGIC_MASK) == MAGIC_EVAL;
		environment = hrs_peek(rb->walk, environment - 8) & ~3ULL;
		flags = hrs_peek(rb->walk, environment);
	}
	return hrs_peek(rb->walk, environment - 16);
}

/* Returns 0 outside any method. */
static __always_inline u64 method_in(struct ruby *rb, u64 method)
{
	u64 flags = flags_of(rb, method) & INTERNAL_MASK;

	if (unlikely(flags == INTERNAL_SPECIAL_VARIABLES)) {
		method = MEMBER(rb, method, special_method);
		flags = flags_of(rb, method) & INTERNAL_MASK;
	}
	return flags == INTERNAL_METHOD ? method : 0;
}

static __always_inline struct hrs_span file_of(struct ruby *rb, u64 path)
{
	return text_of(rb, element(rb, path, 0) ?: path);
}

static __always_inline struct hrs_span lines_of(struct ruby *rb, u64 body)
{
	u64 count = (u32)MEMBER(rb, body, body_nr_lines);

	return hrs_span_of(MEMBER(rb, body, body_lines), count * rb->layout->line_size,
			   HRS_MAX_LINE_BYTES, 0);
}

static __always_inline struct hrs_span positions_of(struct ruby *rb, u64 body)
{
	u64 length = (u32)MEMBER(rb, body, body_length), index = MEMBER(rb, body, body_positions);
	u64 size = DIV_ROUND_UP(length, 9) * 8;

	if (length > FIRST_POSITIONS)
		size = FIRST_POSITIONS_SIZE +
		       DIV_ROUND_UP(length - FIRST_POSITIONS, 512) * POSITION_BLOCK_SIZE;
	return hrs_span_of(index, index ? size : 0, HRS_MAX_LINE_BYTES / 4, 0);
}

/* Such as "<main>". Its bytes lie in Ruby's file, on a page that a fork may never bring in. */
static __always_inline bool is_literal(struct ruby *rb, u64 string)
{
	return !(~flags_of(rb, string) & STRING_IS_LITERAL);
}

/* The code is 0 for a method in C. */
static __always_inline void define(struct ruby *rb, const struct hrs_pending_code *pending)
{
	u64 code = pending->code, method = pending->method, label, word;
	u64 body = code ? MEMBER(rb, code, code_body) : 0;
	const struct hrs_span none = {};
	struct hrs_code_parts parts = { .code = { .key = pending->key,
						  .flags = code ? 0 : HRS_CODE_IN_C } };

	hrs_charge(rb->walk, WORK_OF_PARTS);
	if (code)
		label = MEMBER(rb, body, body_label);
	else
		label = name_of_id(
			rb, MEMBER(rb, MEMBER(rb, method, method_definition), definition_id));
	parts.part[HRS_CODE_NAME] = text_of(rb, label);
	parts.part[HRS_CODE_FILE] = code ? file_of(rb, MEMBER(rb, body, body_path)) : none;
	parts.part[HRS_CODE_OWNER] = method ? owner_of(rb, method, &parts.code.flags) : none;
	parts.part[HRS_CODE_LINES] = code ? lines_of(rb, body) : none;
	parts.part[HRS_CODE_POSITIONS] = code ? positions_of(rb, body) : none;
	if (!parts.part[HRS_CODE_NAME].size)
		return;
	if (!method && is_literal(rb, label) &&
	    !hrs_try_peek(rb->walk, parts.part[HRS_CODE_NAME].address, &word))
		parts.part[HRS_CODE_NAME] = none;
	hrs_define_code(rb->walk, &parts);
}

/* A definition's serial is never used again, and it keeps its code and that of its blocks alive. */
static __always_inline u64 key_by_method(struct ruby *rb, u64 method, u64 body)
{
	struct hrs_object entry = hrs_object_at(rb->walk, method);
	struct hrs_object definition = hrs_object_at(rb->walk, NEAR(rb, entry, method_definition));
	u64 key = hrs_fold(rb->walk->process, NEAR(rb, definition, definition_serial));

	return hrs_fold(hrs_fold(key, NEAR(rb, entry, method_owner)), body);
}

/* For code outside any method, or evaluated, which can be freed at any time. */
static __always_inline u64 key_by_contents(struct ruby *rb, u64 hash, u64 body)
{
	u64 path = MEMBER(rb, body, body_path), label = MEMBER(rb, body, body_label);

	hrs_charge(rb->walk, WORK_OF_CONTENTS);
	if (path != rb->path || !path) {
		rb->path = path;
		rb->path_hash = hrs_hash_text(rb->walk, rb->walk->seed, file_of(rb, path));
	}
	hash = hrs_hash_lines(rb->walk, hash + rb->path_hash, lines_of(rb, body));
	if (is_literal(rb, label))
		return hrs_fold(hash, MEMBER(rb, label, string_pointer));
	return hrs_hash_text(rb->walk, hash, text_of(rb, label));
}

/* All that tells one function from another during a walk. */
struct call {
	u64 code, flags, method, word;
	bool is_evaluated;
};

/* For the first frame of a function in this walk. Those that a backtrace leaves out are skipped. */
static __always_inline bool meet_function(struct ruby *rb, struct hrs_object frame,
					  struct call call)
{
	u64 magic = call.flags & MAGIC_MASK, code = 0, body = 0, position = 0, method, key;
	struct hrs_walker *walk = rb->walk;
	struct hrs_met_code met = { .tag = hrs_met_tag(walk, call.word) };

	if (unlikely(magic != MAGIC_METHOD) && unlikely(!is_magic(magic)))
		return false;
	if (likely(magic != MAGIC_C_METHOD)) {
		u64 pc = NEAR(rb, frame, frame_pc);

		if (call.flags & ENVIRONMENT_IS_C || magic == MAGIC_DUMMY || (!pc && walk->last))
			return !walk->failed && hrs_spend(walk, 2 * WORK_OF_A_LINK);
		code = call.code;
		body = NEAR(rb, hrs_object_at(walk, code), code_body);
		met.start = NEAR(rb, hrs_object_at(walk, body), body_instructions);
		met.size = 8 * MEMBER(rb, body, body_length);
		met.flags = call.flags & ENVIRONMENT_IS_ENTRY ? HRS_FRAME_ENTRY : 0;
		position = pc - met.start;
		/* Until compiled code makes a call, its frame has the pc of whichever was there before. */
		if (!walk->last && position > met.size)
			position = -1;
		hrs_note_code(walk, hrs_walker_depth(walk), met.start, met.size);
	} else if (unlikely(!rb->symbols)) {
		return hrs_spend(walk, 2 * WORK_OF_A_LINK);
	}
	method = method_in(rb, call.method);
	if (unlikely(!method && !body) || !hrs_spend(walk, WORK_OF_A_FUNCTION))
		return false;
	key = likely(method) ? key_by_method(rb, method, body) : 0;
	if (unlikely(!method || call.is_evaluated) && body)
		key = key_by_contents(rb, key, body);
	if (unlikely(walk->failed))
		return false;
	met.key = key;
	*hrs_met_slot(walk, call.word) = met;
	if (unlikely(hrs_needs_definition(walk, key))) {
		if (code && (flags_of(rb, code) & INTERNAL_MASK) != INTERNAL_CODE)
			return false;
		hrs_define_later(walk, key, code, method);
	}
	return hrs_put_frame(walk, key, position, met.flags);
}

static __always_inline u64 word_for(u64 code, u64 flags, u64 method)
{
	return (method ^ flags << 33) * GOLDEN_RATIO_32 + code;
}

static __always_inline enum hrs_put put_frame(struct ruby *rb, struct hrs_object frame)
{
	struct hrs_walker *walk = rb->walk;
	u64 environment = NEAR(rb, frame, frame_environment), position;
	struct hrs_object words = hrs_object_at(walk, environment - 16);
	struct call call = { .code = NEAR(rb, frame, frame_code),
			     .flags = hrs_member(walk, words, 16) };
	const struct hrs_met_code *met;

	if (likely(call.flags & ENVIRONMENT_IS_LOCAL))
		call.method = hrs_member(walk, words, 0);
	else if (is_magic(call.flags & MAGIC_MASK) && !(call.flags & ENVIRONMENT_IS_C))
		call.method = method_word(rb, environment, call.flags, &call.is_evaluated);
	call.word = word_for(call.code, call.flags, call.method);
	met = hrs_met_slot(walk, call.word);
	position = NEAR(rb, frame, frame_pc) - met->start;
	if (unlikely(walk->failed))
		return HRS_PUT_NOTHING;
	if (unlikely(met->tag != hrs_met_tag(walk, call.word) || position > met->size))
		return meet_function(rb, frame, call) ? HRS_PUT_OTHER : HRS_PUT_NOTHING;
	return hrs_put_repeat(walk, met, position, met->flags);
}

/* Returns how many frames it has put. Each must have its method in its own environment. */
static __always_inline u32 put_run(struct ruby *rb, u64 frame, u32 most)
{
	const struct hrs_ruby_layout *layout = rb->layout;
	u8 at_pc = layout->frame_pc, at_code = layout->frame_code;
	u8 at_environment = layout->frame_environment;
	struct hrs_walker *walk = rb->walk;
	struct hrs_run run = hrs_begin_run(walk, most);

	for (u64 step = layout->frame_size; run.next < run.stop; run.next++, frame += step) {
		struct hrs_object object = hrs_object_at(walk, frame);
		struct hrs_object words =
			hrs_object_at(walk, hrs_member(walk, object, at_environment) - 16);
		u64 word = word_for(hrs_member(walk, object, at_code), hrs_member(walk, words, 16),
				    hrs_member(walk, words, 0));
		const struct hrs_met_code *met = hrs_met_slot(walk, word);
		u64 position = hrs_member(walk, object, at_pc) - met->start;

		if (met->tag != hrs_met_tag(walk, word) || position > met->size)
			break;
		*run.next = (struct hrs_interp_frame){ met->key, position, met->flags };
	}
	return hrs_end_run(walk, run);
}

/* Frames are an array that grows down from the top of the stack. */
static __always_inline enum hrs_interp_outcome follow_frames(struct ruby *rb, u64 context)
{
	u64 stack = MEMBER(rb, context, context_stack), frame = MEMBER(rb, context, context_frame);
	u64 top = stack + MEMBER(rb, context, context_stack_words) * 8;
	struct hrs_walker *walk = rb->walk;
	u64 step = rb->layout->frame_size;
	u32 left;

	if (!stack && !walk->failed)
		return HRS_INTERP_NO_THREAD;
	if (frame < stack || frame > top || top > walk->limit || walk->failed)
		return HRS_INTERP_CUT;
	/* There is at most one frame to leave out for each that counts. */
	left = min((top - frame) / step, 2 * walk->max_depth + 3ULL);
	for (u32 paid = 0; left; left--, paid--, frame += step) {
		enum hrs_put put;

		if (!paid) {
			paid = left < HRS_FRAMES_A_RUN ? left : HRS_FRAMES_A_RUN;
			if (!hrs_spend(walk, paid * WORK_OF_A_STEP))
				return HRS_INTERP_CUT;
		}
		put = put_frame(rb, hrs_object_at(walk, frame));
		if (unlikely(put == HRS_PUT_NOTHING))
			return HRS_INTERP_CUT;
		if (put == HRS_PUT_REPEAT) {
			u32 count = put_run(rb, frame + step, paid - 1);

			left -= count;
			paid -= count;
			frame += count * step;
		}
	}
	return frame == top && !walk->failed ? HRS_INTERP_WHOLE : HRS_INTERP_CUT;
}

static __always_inline bool is_ours(struct ruby *rb, u64 thread)
{
	u64 native = rb->layout->thread_native ? MEMBER(rb, thread, thread_native) : thread;

	return native && hrs_is_own_thread(rb->walk, MEMBER(rb, native, native_id));
}

/* Both lists are rings, and a node's first word is the next. */
static __always_inline u64 find_thread(struct ruby *rb, u64 vm, u64 *ractor)
{
	const struct hrs_ruby_layout *layout = rb->layout;
	u64 ractors = vm + layout->vm_ractors;
	struct hrs_walker *walk = rb->walk;
	/* The main ractor comes first, which tells where a ractor has its node in this patch release. */
	u64 node_offset = hrs_peek(walk, ractors) - MEMBER(rb, vm, vm_main_ractor);
	int left = HRS_MAX_THREADS;

	for (u64 outer = hrs_peek(walk, ractors);
	     outer && outer != ractors && !walk->failed && left-- > 0;
	     outer = hrs_peek(walk, outer)) {
		u64 threads = outer - node_offset + layout->ractor_threads;

		*ractor = outer - node_offset;
		for (u64 node = hrs_peek(walk, threads);
		     node && node != threads && !walk->failed && left-- > 0;
		     node = hrs_peek(walk, node)) {
			if (is_ours(rb, node - layout->thread_node))
				return node - layout->thread_node;
		}
	}
	return 0;
}

/*
 * From 3.3 on, which has no timer, a sleeper that is woken goes on to wait for its turn in the same
 * system call. Only the interrupt that it has yet to take tells that the wait began as a sleep.
 */
static __always_inline bool is_asleep(struct ruby *rb, u64 thread, u64 context)
{
	if (MEMBER(rb, thread, thread_unblock))
		return true;
	return !rb->layout->ractor_timer &&
	       MEMBER(rb, context, context_interrupts) & WAKING_INTERRUPTS;
}

static __always_inline enum hrs_interp_outcome follow(struct ruby *rb, u64 root)
{
	const struct hrs_ruby_layout *layout = rb->layout;
	u64 vm = hrs_peek(rb->walk, root), ractor, thread, context;
	struct hrs_interp_stack *section = rb->walk->section;
	enum hrs_interp_outcome outcome;
	bool is_holder;

	if (!vm)
		return HRS_INTERP_NOT_RUNNING;
	rb->vm = vm;
	thread = find_thread(rb, vm, &ractor);
	context = thread ? MEMBER(rb, thread, thread_context) : 0;
	if (!context)
		return HRS_INTERP_NO_THREAD;
	is_holder = MEMBER(rb, ractor, ractor_holder) == thread;
	if (is_holder &&
	    MEMBER(rb, MEMBER(rb, vm, vm_heap), heap_flags) & layout->heap_collecting_mask)
		section->flags |= HRS_INTERP_COLLECTING;
	if (layout->ractor_timer && MEMBER(rb, ractor, ractor_timer) == thread)
		section->flags |= HRS_INTERP_AWAITS_LOCK;
	if (!is_asleep(rb, thread, context))
		section->flags |= HRS_INTERP_WANTS_LOCK | (is_holder ? HRS_INTERP_HOLDS_LOCK : 0);
	outcome = follow_frames(rb, context);
	rb->walk->failed = false;
	hrs_put_thread_name(rb->walk, text_of(rb, MEMBER(rb, thread, thread_name)));
	return outcome;
}

static enum hrs_interp_outcome walk_stack(const struct hrs_description *description,
					  struct hrs_walker *walk)
{
	struct ruby rb = { .layout = (const void *)description->layout,
			   .walk = walk,
			   .symbols = description->symbols };
	enum hrs_interp_outcome outcome;

	if (!hrs_memory_open(walk))
		return HRS_INTERP_CUT;
	outcome = follow(&rb, description->root);
	for (const struct hrs_pending_code *pending; (pending = hrs_next_to_define(walk));)
		define(&rb, pending);
	hrs_memory_close();
	return outcome;
}

static bool is_valid(const void *layout)
{
	const struct hrs_ruby_layout *ruby = layout;

	return hrs_offsets_are_sane(layout, offsetof(struct hrs_ruby_layout, frame_pc)) &&
	       ruby->frame_size > 0 && ruby->line_size > 0;
}

const struct hrs_runtime HRS_RUNTIME(ruby) = { is_valid, walk_stack, YJIT_FRAME_BYTES };
