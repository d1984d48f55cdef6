// SPDX-License-Identifier: GPL-2.0-only
#include <hrsampler/runtimes/python.h>

#include "runtimes/chain.h"
#include "runtimes/definitions.h"

#define MAX_INTERPRETERS 64
#define MAX_ATTRIBUTES 64
/* libc has a sequence number and a value for each of this many keys in the thread itself. */
#define FIRST_KEYS 32
#define KEY_SIZE 16
/* References on an interpreter's stack carry flags. */
#define REFERENCE_MASK (~3ULL)
#define KEYS_ENTRY_SIZE 16
#define COPIES_ENTRIES 8

#define WORK_OF_A_STEP 44
#define WORK_OF_AN_ENTRY 30
#define WORK_OF_A_FUNCTION 174
#define WORK_OF_A_FILE 40

/* A string's state, from its width on. */
#define STR_WIDTH(state) ((state)&7)
#define STR_IS_COMPACT BIT(3)
#define STR_IS_ASCII BIT(4)

/* The texts in a layout are aligned to 4 bytes only. */
struct unaligned_word {
	u64 value;
} __packed;

struct python {
	const struct hrs_python_layout *layout;
	struct hrs_walker *walk;
	/* Remembered from the frames so far. Nothing can be freed during a walk, so they stay true. */
	u64 file, file_hash;
	u8 frame_kind, first_entry_kind; /* an offset, and a value of the byte there */
};

#define MEMBER(python, object, member) hrs_peek((python)->walk, (object) + (python)->layout->member)
#define NEAR(python, object, member) hrs_member((python)->walk, object, (python)->layout->member)

static __always_inline u64 leaf_of(struct python *py, u64 thread)
{
	u64 frame = MEMBER(py, thread, thread_frame);

	return frame && py->layout->thread_has_cframe ? MEMBER(py, frame, cframe_frame) : frame;
}

/* A state that is made for a thread yet to start bears its maker's id, but has no frames. */
static __always_inline bool is_ours(struct python *py, u64 thread)
{
	return hrs_is_own_thread(py->walk, MEMBER(py, thread, thread_id)) && leaf_of(py, thread);
}

/* Tries libc's thread-specific value, which saves the search if libc is as the layout supposes. */
static __always_inline u64 guess_thread(struct python *py, u64 runtime)
{
	u32 key = py->layout->runtime_thread_key ? MEMBER(py, runtime, runtime_thread_key) : 0;
	u64 thread = 0;

	if (hrs_uses(HRS_FAST_THREAD_KEY) && key < FIRST_KEYS && py->walk->thread_pointer)
		thread = MEMBER(py, py->walk->thread_pointer + key * KEY_SIZE, libc_specific);
	if (thread && !is_ours(py, thread))
		thread = 0;
	py->walk->failed = false;
	return thread;
}

/* The newest interpreter comes first, and is the innermost if a thread is in several. */
static __always_inline u64 find_thread(struct python *py, u64 runtime, u64 interpreter)
{
	u64 thread = MEMBER(py, interpreter, interpreter_next) ? 0 : guess_thread(py, runtime);
	int left = HRS_MAX_THREADS;

	if (thread)
		return thread;
	for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
		thread = MEMBER(py, interpreter, interpreter_threads);
		for (; thread && left && !py->walk->failed; left--) {
			if (is_ours(py, thread))
				return thread;
			thread = MEMBER(py, thread, thread_next);
		}
		interpreter = py->walk->failed ? 0 : MEMBER(py, interpreter, interpreter_next);
	}
	return 0;
}

/* A GIL keeps the name of its last holder. Without one, the tool finds the collector by its stack. */
static __always_inline u8 flags_of(struct python *py, u64 runtime, u64 thread)
{
	const struct hrs_python_layout *layout = py->layout;
	u64 interpreter = MEMBER(py, thread, thread_interpreter);
	struct hrs_object gil = hrs_object_at(
		py->walk, layout->runtime_gil ? runtime + layout->runtime_gil :
						MEMBER(py, interpreter, interpreter_gil));
	bool is_holder = NEAR(py, gil, gil_holder) == thread;
	u32 is_collecting = layout->runtime_collecting ?
				    MEMBER(py, runtime, runtime_collecting) :
				    MEMBER(py, interpreter, interpreter_collecting);
	u8 flags = 0;

	if (is_holder && (s32)NEAR(py, gil, gil_locked) > 0)
		flags = HRS_INTERP_HOLDS_LOCK;
	else if (layout->thread_awaits_gil && (u32)MEMBER(py, thread, thread_awaits_gil))
		flags = HRS_INTERP_AWAITS_LOCK;
	if (unlikely(is_collecting) && (is_holder || layout->is_free_threaded))
		flags |= HRS_INTERP_COLLECTING;
	return flags;
}

static __always_inline struct hrs_span text_of(struct python *py, u64 str)
{
	struct hrs_object object = hrs_object_at(py->walk, str);
	u64 state = NEAR(py, object, str_state) >> (py->layout->str_width_shift & 31);
	u64 width = STR_WIDTH(state), data;

	if (likely(state & STR_IS_COMPACT))
		data = str +
		       (state & STR_IS_ASCII ? py->layout->str_ascii_data : py->layout->str_data);
	else
		data = NEAR(py, object, str_data);
	if (unlikely(width != 1 && width != 2 && width != 4))
		py->walk->failed = true;
	return hrs_span_of(data, NEAR(py, object, str_length) * width, HRS_MAX_TEXT_BYTES, width);
}

static __always_inline struct hrs_span lines_of(struct python *py, struct hrs_object code)
{
	u64 bytes = NEAR(py, code, code_lines), size;

	if (unlikely(!hrs_try_peek(py->walk, bytes + py->layout->bytes_size, &size)))
		return (struct hrs_span){};
	return hrs_span_of(bytes + py->layout->bytes_data, size, HRS_MAX_LINE_BYTES, 0);
}

/* This goes by the type's size, since an embedding program may have moved the type itself. */
static __always_inline bool is_code(struct python *py, struct hrs_object code)
{
	u64 type = NEAR(py, code, object_type);

	return type && MEMBER(py, type, type_size) == py->layout->code_size && !py->walk->failed;
}

static __always_inline u64 hash_str(struct python *py, u64 hash, u64 str)
{
	struct hrs_object object = hrs_object_at(py->walk, str);
	u64 state = NEAR(py, object, str_state) >> (py->layout->str_width_shift & 31);
	struct hrs_span text;

	if (likely(!(~state & (STR_IS_COMPACT | STR_IS_ASCII)))) {
		text = hrs_span_of(str + py->layout->str_ascii_data, NEAR(py, object, str_length),
				   HRS_MAX_TEXT_BYTES, 1);
	} else {
		hrs_charge(py->walk, WORK_OF_AN_ENTRY);
		text = text_of(py, str);
		hash = hrs_fold(hash, text.width);
	}
	return hrs_hash_text(py->walk, hash, text);
}

static __always_inline u64 hash_file(struct python *py, u64 file)
{
	struct hrs_walker *walk = py->walk;
	struct hrs_met_code *met = hrs_met_slot(walk, file);

	hrs_charge(walk, WORK_OF_A_FILE);
	/* The odd tag keeps a damaged frame from taking it for a code. */
	if (met->tag != hrs_met_tag(walk, file | 1)) {
		met->tag = hrs_met_tag(walk, file | 1);
		met->key = hash_str(py, walk->seed, file);
	}
	return met->key;
}

/* The object is checked only if its key is new: anything but a code has no key that is defined. */
static __always_inline u64 identify(struct python *py, struct hrs_object code)
{
	u64 file = NEAR(py, code, code_file), hash;

	if (unlikely(file != py->file)) {
		py->file = file;
		py->file_hash = hash_file(py, file);
	}
	hash = hrs_fold(py->file_hash, (u32)NEAR(py, code, code_first_line));
	hash = hash_str(py, hash, NEAR(py, code, code_name));
	return hrs_hash_lines(py->walk, hash, lines_of(py, code));
}

static __always_inline void define(struct python *py, const struct hrs_pending_code *pending)
{
	struct hrs_object code = hrs_object_at(py->walk, pending->code);
	struct hrs_code_parts parts = { .code.key = pending->key,
					.code.first_line = NEAR(py, code, code_first_line) };

	parts.part[HRS_CODE_NAME] = text_of(py, NEAR(py, code, code_name));
	parts.part[HRS_CODE_FILE] = text_of(py, NEAR(py, code, code_file));
	parts.part[HRS_CODE_LINES] = lines_of(py, code);
	/* An empty table would say that all of it is on its first line. */
	if (!parts.part[HRS_CODE_LINES].address)
		parts.code.first_line = 0;
	hrs_define_code(py->walk, &parts);
}

static __always_inline u64 instructions_of(struct python *py, struct hrs_object frame, u64 code)
{
	const struct hrs_python_layout *layout = py->layout;
	u32 copy;

	if (layout->index_unit)
		return MEMBER(py, code, code_instructions) + layout->bytes_data;
	copy = layout->frame_index ? NEAR(py, frame, frame_index) : 0;
	return copy ? hrs_peek(py->walk,
			       MEMBER(py, code, code_copies) + COPIES_ENTRIES + 8ULL * copy) :
		      code + layout->code_instructions;
}

static __always_inline u64 position_in(struct python *py, struct hrs_object frame, u64 code)
{
	const struct hrs_python_layout *layout = py->layout;

	if (likely(!layout->frame_index))
		return NEAR(py, frame, frame_instruction) - code - layout->code_instructions;
	if (layout->index_unit)
		return (s64)(s32)NEAR(py, frame, frame_index) * layout->index_unit;
	return NEAR(py, frame, frame_instruction) - instructions_of(py, frame, code);
}

static __always_inline u64 size_of_instructions(struct python *py, u64 code, u64 start)
{
	return py->layout->index_unit ? MEMBER(py, start - py->layout->bytes_data, bytes_size) :
					2 * MEMBER(py, code, bytes_size);
}

static __always_inline void put_opcode(struct python *py, struct hrs_object leaf, u64 code,
				       s32 position)
{
	u64 start = instructions_of(py, leaf, code), opcode;

	if (position >= 0 && hrs_try_peek(py->walk, start + position, &opcode))
		py->walk->section->opcode = opcode;
	hrs_note_code(py->walk, 0, start, size_of_instructions(py, code, start));
}

/* For the first frame of a function in this walk. */
static __always_inline bool meet_function(struct python *py, struct hrs_object frame, u64 code,
					  u32 flags)
{
	struct hrs_walker *walk = py->walk;
	struct hrs_met_code *met = hrs_met_slot(walk, code);
	u64 position = position_in(py, frame, code), key;

	if (unlikely(walk->failed || !code || !hrs_spend(walk, WORK_OF_A_FUNCTION)))
		return false;
	key = identify(py, hrs_object_at(walk, code));
	met->tag = hrs_met_tag(walk, code);
	met->key = key;
	met->start = code + py->layout->code_instructions;
	met->size = ~0U;
	/* Such a frame may run another copy of the instructions, or have no pointer to them. */
	if (py->layout->frame_index) {
		hrs_charge(walk, WORK_OF_AN_ENTRY);
		met->start = py->layout->index_unit ? 0 : instructions_of(py, frame, code);
		met->size = py->layout->index_unit ? 0 : size_of_instructions(py, code, 0);
	}
	if (unlikely(hrs_needs_definition(walk, key))) {
		if (walk->failed || !py->file || !is_code(py, hrs_object_at(walk, code)))
			return false;
		hrs_define_later(walk, key, code, 0);
	}
	if (unlikely(!walk->last && !walk->failed))
		put_opcode(py, frame, code, position);
	return likely(!walk->failed) && hrs_put_frame(walk, key, position, flags);
}

static __always_inline enum hrs_put put_frame(struct python *py, struct hrs_object frame, u32 flags)
{
	u64 code = NEAR(py, frame, frame_code) & REFERENCE_MASK, position;
	struct hrs_walker *walk = py->walk;
	const struct hrs_met_code *met = hrs_met_slot(walk, code);

	if (unlikely(met->tag != hrs_met_tag(walk, code)))
		return meet_function(py, frame, code, flags) ? HRS_PUT_OTHER : HRS_PUT_NOTHING;
	/* A failed read is out of range too. */
	position = NEAR(py, frame, frame_instruction) - met->start;
	if (unlikely(position >= met->size)) {
		hrs_charge(walk, WORK_OF_AN_ENTRY);
		position = position_in(py, frame, code);
		if (walk->failed)
			return HRS_PUT_NOTHING;
	}
	return hrs_put_repeat(walk, met, position, flags);
}

/* Whether a call of the loop began with this frame, or with the next if this is only a marker. */
static __always_inline bool is_entry(struct python *py, struct hrs_object frame)
{
	return (u8)hrs_member(py->walk, frame, py->frame_kind) >= py->first_entry_kind;
}

/* Returns the first frame that it has left alone, and moves the root to the one before that. */
static __always_inline u64 put_run(struct python *py, struct hrs_chain *chain, u64 frame, u64 *root)
{
	struct hrs_walker *walk = py->walk;
	struct hrs_run run = hrs_begin_run(walk, chain->steps_left - 1);
	u8 at_code = py->layout->frame_code, at_previous = py->layout->frame_previous;
	u8 at_instruction = py->layout->frame_instruction;

	for (; run.next < run.stop && frame && frame != chain->mark; run.next++) {
		struct hrs_object object = hrs_object_at(walk, frame);
		u64 code = hrs_member(walk, object, at_code) & REFERENCE_MASK, position;
		const struct hrs_met_code *met = hrs_met_slot(walk, code);

		if (met->tag != hrs_met_tag(walk, code) || is_entry(py, object))
			break;
		position = hrs_member(walk, object, at_instruction) - met->start;
		if (position >= met->size)
			break;
		*run.next = (struct hrs_interp_frame){ .code = met->key, .position = position };
		*root = frame;
		frame = hrs_member(walk, object, at_previous);
	}
	chain->steps_left -= hrs_end_run(walk, run);
	return frame;
}

static __always_inline bool is_text(struct python *py, struct hrs_span text, const char *wanted,
				    u32 room)
{
	if (text.size >= room)
		return false;
	/* Under speculation too. */
	text.size = hrs_arch_at_most(text.size, room - 1);
	if (text.width != 1 || wanted[text.size])
		return false;
	for (u32 at = 0; at < text.size; at += 8) {
		u64 word = hrs_peek(py->walk, text.address + at);

		if (text.size - at < 8)
			word = hrs_first_bytes(word, text.size - at);
		if (word != ((const struct unaligned_word *)(wanted + at))->value)
			return false;
	}
	return text.size;
}

/* An object's values are in its dictionary, or else in an array for which its type has the keys. */
static __always_inline u64 find_values(struct python *py, u64 object, u64 *keys)
{
	u64 type = MEMBER(py, object, object_type), dict;

	dict = py->layout->type_dict_offset ?
		       hrs_peek(py->walk, object + MEMBER(py, type, type_dict_offset)) :
		       MEMBER(py, object, object_dict);
	if (py->layout->type_dict_offset || (dict && !(dict & 1))) {
		*keys = MEMBER(py, dict, dict_keys);
		return MEMBER(py, dict, dict_values);
	}
	*keys = MEMBER(py, type, type_keys);
	if (dict)
		return dict + 1;
	if (py->layout->object_values)
		return MEMBER(py, object, object_values);
	return object + MEMBER(py, type, type_size);
}

/* Where the first key is, with its value after it; 0 unless all keys are strings. */
static __always_inline u64 first_entry(struct python *py, u64 keys, u32 *entry_size)
{
	u64 entries = keys + py->layout->keys_indices, size;

	*entry_size = KEYS_ENTRY_SIZE;
	if (!py->layout->keys_size)
		return (u8)MEMBER(py, keys, keys_kind) ?
			       entries + (1ULL << (MEMBER(py, keys, keys_log2_index_bytes) & 63)) :
			       0;
	/* Such an entry begins with the key's hash. */
	*entry_size += 8;
	size = MEMBER(py, keys, keys_size);
	return size <= 0xffff ? entries + size * (size <= 0xff ? 1 : 2) + 8 : 0;
}

static __always_inline void put_thread_name(struct python *py, u64 root)
{
	const struct hrs_python_layout *layout = py->layout;
	u64 code = MEMBER(py, root, frame_code) & REFERENCE_MASK, keys, values, entry, count;
	u32 entry_size;

	if (!is_text(py, text_of(py, MEMBER(py, code, code_name)), layout->thread_root,
		     sizeof(layout->thread_root)))
		return;
	values = find_values(py, MEMBER(py, root, frame_locals) & REFERENCE_MASK, &keys);
	entry = py->walk->failed ? 0 : first_entry(py, keys, &entry_size);
	count = entry ? MEMBER(py, keys, keys_count) : 0;
	for (u32 i = 0; i < count && i < MAX_ATTRIBUTES && !py->walk->failed; i++) {
		u64 key = hrs_peek(py->walk, entry + i * entry_size), value;

		if (!key || !is_text(py, text_of(py, key), layout->thread_attribute,
				     sizeof(layout->thread_attribute)))
			continue;
		value = hrs_peek(py->walk, values ? values + layout->values_items + i * 8 :
						    entry + i * entry_size + 8);
		if (value && MEMBER(py, value, object_type) == MEMBER(py, key, object_type))
			hrs_put_thread_name(py->walk, text_of(py, value));
		return;
	}
}

/* Each call of the loop keeps a marker, or up to 3.12 a _PyCFrame, on the native stack. */
static __always_inline void put_loop_distance(struct hrs_walker *walk, u64 state)
{
	u64 words = (state - walk->sp) / 8;

	if (!walk->section->loop_distance)
		walk->section->loop_distance = words < 255 ? words + 1 : 255;
}

static __always_inline void put_marker(struct hrs_walker *walk, u64 marker)
{
	if (walk->last)
		walk->last->flags |= HRS_FRAME_ENTRY;
	else
		walk->section->flags |= HRS_INTERP_LOOP_IS_EMPTY;
	put_loop_distance(walk, marker);
}

static __always_inline enum hrs_interp_outcome follow_frames(struct python *py, u64 frame, u64 base)
{
	const struct hrs_python_layout *layout = py->layout;
	struct hrs_walker *walk = py->walk;
	struct hrs_chain chain = HRS_CHAIN_START;
	u64 root = 0;

	while (frame) {
		struct hrs_object object = hrs_object_at(walk, frame);
		enum hrs_put put;
		u32 flags = 0;

		if (unlikely(!hrs_chain_goes_on(walk, &chain, frame, WORK_OF_A_STEP)))
			return HRS_INTERP_CUT;
		if (unlikely(is_entry(py, object))) {
			if (frame == base || walk->failed)
				break;
			hrs_charge(walk, WORK_OF_AN_ENTRY);
			if (layout->first_marker_owner) {
				put_marker(walk, frame);
				frame = NEAR(py, object, frame_previous);
				continue;
			}
			flags = HRS_FRAME_ENTRY;
		}
		put = put_frame(py, object, flags);
		if (unlikely(put == HRS_PUT_NOTHING))
			return HRS_INTERP_CUT;
		root = frame;
		frame = NEAR(py, object, frame_previous);
		if (put == HRS_PUT_REPEAT && !flags)
			frame = put_run(py, &chain, frame, &root);
	}
	if (walk->failed)
		return HRS_INTERP_CUT;
	if (!root)
		return HRS_INTERP_WHOLE;
	/* Only a call of the loop can have begun the stack. */
	if (!(walk->last->flags & HRS_FRAME_ENTRY))
		return HRS_INTERP_CUT;
	put_thread_name(py, root);
	return HRS_INTERP_WHOLE;
}

static __always_inline enum hrs_interp_outcome follow(struct python *py, u64 runtime)
{
	u64 interpreter = MEMBER(py, runtime, runtime_interpreters), thread;

	if (!interpreter)
		return HRS_INTERP_NOT_RUNNING;
	thread = find_thread(py, runtime, interpreter);
	if (!thread)
		return HRS_INTERP_NO_THREAD;
	py->walk->section->flags |= flags_of(py, runtime, thread);
	if (py->layout->thread_has_cframe)
		put_loop_distance(py->walk, MEMBER(py, thread, thread_frame));
	return follow_frames(py, leaf_of(py, thread),
			     py->layout->thread_base_frame ? MEMBER(py, thread, thread_base_frame) :
							     0);
}

static enum hrs_interp_outcome walk_stack(const struct hrs_description *description,
					  struct hrs_walker *walk)
{
	const struct hrs_python_layout *layout = (const void *)description->layout;
	struct python py = {
		.layout = layout,
		.walk = walk,
		.frame_kind = layout->frame_is_entry ?: layout->frame_owner,
		.first_entry_kind = layout->frame_is_entry ? 1 : layout->first_marker_owner,
	};
	enum hrs_interp_outcome outcome;

	if (!hrs_memory_open(walk))
		return HRS_INTERP_CUT;
	outcome = follow(&py, description->root);
	for (const struct hrs_pending_code *pending; (pending = hrs_next_to_define(walk));)
		define(&py, pending);
	hrs_memory_close();
	return outcome;
}

static bool is_valid(const void *layout)
{
	return hrs_offsets_are_sane(layout, offsetof(struct hrs_python_layout, frame_previous));
}

const struct hrs_runtime HRS_RUNTIME(python) = { .is_valid = is_valid, .walk = walk_stack };
