// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All of V8's frames are linked by bp, but much of its code runs without one: the handlers of
 * bytecodes, most stubs, and any function at its two ends. The leaf's next instructions tell which.
 */
#include <hrsampler/x86/code.h>

#include "runtimes/v8/v8.h"
#include "runtimes/vm/known_frames.h"
#include "runtimes/x86/code_path.h"

/* A frame, from bp. A stub's has an even number for its type in place of the context. */
#define CONTEXT (-8)
#define CLOSURE (-16)
#define BYTECODE (-32)
#define BYTECODE_OFFSET (-40) /* baseline code keeps its feedback here */
#define FEEDBACK (-48)
#define EXIT_CLOSURE 24

#define DWARF_BYTECODE_OFFSET 9
#define DWARF_BYTECODE 12
#define DWARF_ROOTS 13
#define ROOTS_BIAS 128

#define OPCODE_INT3 0xcc
#define PATIENCE_IN_A_BUILTIN 200
#define PATIENCE_IN_A_FUNCTION 12
/* Before it has a frame, a function checks whether it has been deoptimised. */
#define LONGEST_PROLOGUE 64
/* After it has taken its frame down, it may have to drop more arguments than it has declared. */
#define LONGEST_EPILOGUE 64

struct site {
	struct code_path path; /* only for a leaf */
	struct vm_locations locations; /* in optimised code */
	s32 bytecode_offset; /* in baseline code */
	bool is_kept; /* in generated code: it was read within the epoch of a sample that held it */
	bool runs_bytecode; /* in a built-in function: it has been seen in an interpreted frame */
};

static bool is_builtin(const struct vm *vm, const struct frame *frame)
{
	const struct v8_layout *layout = vm->build->layout;

	return frame->file && frame->file->binary->index == vm->build->binary &&
	       extent_holds(layout->builtins, frame_next_offset(frame) - !frame->is_exact);
}

/* Where names cannot be had, generated code is left to the ordinary rules, which have its bytes. */
bool v8_owns(struct vm *vm, const struct frame *frame)
{
	if (frame->file)
		return is_builtin(vm, frame);
	return frame_is(frame, FRAME_GENERATED) &&
	       !(frame->is_exact && (vm->build->problem || vm->is_refused));
}

struct builtins {
	const struct binary *binary;
	const struct map *sites;
};

static u64 site_key(u64 offset, bool is_exact)
{
	return 2 * offset + is_exact;
}

static const struct code_path *recall_builtin(void *context, u64 offset)
{
	const struct builtins *builtins = context;
	const struct site *site = map_get_pointer(builtins->sites, site_key(offset, true));

	return site ? &site->path : NULL;
}

static bool read_builtin(void *context, u64 offset, u8 bytes[LONGEST_INSTRUCTION_BYTES])
{
	const struct binary *binary = ((const struct builtins *)context)->binary;

	return offset + LONGEST_INSTRUCTION_BYTES <= binary->size &&
	       memcpy(bytes, binary->contents + offset, LONGEST_INSTRUCTION_BYTES);
}

static bool read_memory(void *memory, u64 address, u8 bytes[LONGEST_INSTRUCTION_BYTES])
{
	return memory_read(memory, address, bytes, LONGEST_INSTRUCTION_BYTES);
}

static struct site *builtin_site(struct vm_walk *walk, const struct frame *frame)
{
	struct v8_layout *layout = layout_of(walk);
	u64 offset = frame_next_offset(frame), key = site_key(offset, frame->is_exact);
	struct site *site = map_get_pointer(&layout->builtin_sites, key);

	if (likely(site))
		return site;
	site = xcalloc(1, sizeof(*site));
	if (frame->is_exact)
		site->path = code_path_follow(
			walk->paths,
			&(struct path_request){
				read_builtin, recall_builtin,
				&(struct builtins){ frame->file->binary, &layout->builtin_sites },
				layout->builtins.start, layout->builtins.end,
				.stops_at_calls = true, .patience = PATIENCE_IN_A_BUILTIN },
			offset);
	map_set_pointer(&layout->builtin_sites, key, site);
	return site;
}

/* Decoding is dear, and most places have no "pop %rbp" anywhere near before them. */
static bool may_be_in_epilogue(struct vm_walk *walk)
{
	u8 code[LONGEST_EPILOGUE];

	return !memory_read(walk->vm->memory, walk->pc - sizeof(code), code, sizeof(code)) ||
	       memmem(code, sizeof(code), "\xe5\x5d", 2);
}

/* V8 writes int3 over code that it has freed and, from 14 on, over code that it has deoptimised. */
static bool is_erased(struct vm_walk *walk)
{
	u32 code = memory_int(walk->vm->memory, walk->pc);

	return !code || (u8)code == OPCODE_INT3;
}

static struct code_path follow_generated(struct vm_walk *walk, const struct js_code *code)
{
	bool is_in_body = code && walk->pc - code->start >= LONGEST_PROLOGUE;
	struct path_request request = { read_memory,
					.context = walk->vm->memory,
					code ? code->start : 0,
					code ? code->start + code->size : UINT64_MAX,
					.stops_at_calls = true,
					.patience = is_in_body ? PATIENCE_IN_A_FUNCTION :
								 PATIENCE_IN_A_BUILTIN };
	struct code_path path;

	/* Baseline code has built-in functions make its frame and take it down. */
	if (code && code->tier == TIER_BASELINE)
		return (struct code_path){ walk->pc - code->start < baseline_prologue_size(code) ?
						   PATH_JUMPS_ANYWHERE :
						   PATH_CALLS,
					   .return_address = { ORIGIN_STACK, 0 } };
	memory_refresh(walk->vm->memory);
	if (is_erased(walk))
		return (struct code_path){ .end = PATH_IS_ERASED };
	if (is_in_body && code->tier == TIER_OPTIMISED && !may_be_in_epilogue(walk))
		return (struct code_path){ .end = PATH_CALLS };
	path = code_path_follow(walk->paths, &request, walk->pc);
	if (is_in_body && path.end != PATH_RETURNS && path.end != PATH_MAKES_FRAME)
		path.end = PATH_CALLS;
	return path;
}

static const struct site *generated_site(struct vm_walk *walk, const struct js_code *code)
{
	struct vm_store *store = &walk->vm->store;
	u32 offset = walk->pc - code->start;
	u64 key = note_key(code->object.serial, site_key(offset, walk->is_exact));
	struct site *site = map_get_pointer(&store->notes, key);

	if (likely(site))
		return site;
	site = store_alloc(store, sizeof(*site));
	if (walk->is_exact)
		site->path = follow_generated(walk, code);
	if (code->tier == TIER_BASELINE)
		site->bytecode_offset = baseline_offset(walk, code, offset - !walk->is_exact);
	if (!walk->is_exact)
		offset = safepoint_call_end(&code->safepoints, offset) ?: offset;
	if (!walk->is_exact || !code->positions.size)
		site->locations = checkpoint_locations(code, offset, walk->is_exact);
	if (code->tier == TIER_OPTIMISED && !site->locations.count)
		site->locations = optimised_locations(walk, code, offset - !walk->is_exact);
	/* Its instructions are read after the rest, when they may have been another's. */
	site->is_kept = walk->moment.epoch &&
			epochs_look(walk->epochs, walk->vm->memory) == walk->moment.epoch;
	if (site->is_kept)
		map_set_pointer(&store->notes, key, site);
	return site;
}

static bool may_return_to(struct vm_walk *walk, u64 pc)
{
	struct frame caller;

	frame_place(walk->unwinding, pc, false, &caller);
	if (!caller.file)
		return frame_is(&caller, FRAME_GENERATED);
	return frame_next_offset(&caller) - HRS_LONGEST_CALL < caller.file->binary->size &&
	       frame_next_offset(&caller) <= caller.file->binary->size &&
	       hrs_call_before(caller.file->binary->contents + frame_next_offset(&caller));
}

enum leaf_frame {
	LEAF_HAS_FRAME,
	LEAF_LACKS_FRAME,
	LEAF_IS_LOST,
};

static enum leaf_frame find_return(struct vm_walk *walk, const struct code_path *path, u64 *pc,
				   u64 *sp)
{
	struct origin origin = path->return_address;
	bool is_sure = path->end == PATH_MAKES_FRAME || path->end == PATH_RETURNS;

	/* Its sp has reached bp, which it is about to pop. */
	if (path->end == PATH_CALLS || path->end == PATH_LEAVES_BY_BP || walk->sp == walk->bp ||
	    (path->bp.kind == ORIGIN_STACK && walk->sp + path->bp.at == walk->bp))
		return LEAF_HAS_FRAME;
	/* A return address there may be its own, or a leftover in a slot of its frame. */
	if (path->end == PATH_IS_ERASED)
		return may_return_to(walk, walk_word(walk, walk->sp)) ||
				       may_return_to(walk, walk_word(walk, walk->sp + 8)) ?
			       LEAF_IS_LOST :
			       LEAF_HAS_FRAME;
	if (path->end == PATH_GOES_ON)
		origin = (struct origin){ ORIGIN_STACK, 0 };
	*sp = origin.kind == ORIGIN_STACK ? walk->sp + origin.at + 8 : walk->sp;
	*pc = origin.kind == ORIGIN_STACK    ? walk_word(walk, *sp - 8) :
	      origin.kind == ORIGIN_REGISTER ? walk_register(walk, origin.at) :
					       0;
	if (may_return_to(walk, *pc))
		return LEAF_LACKS_FRAME;
	return is_sure ? LEAF_IS_LOST : LEAF_HAS_FRAME;
}

/* False if its functions cannot be read. */
static bool enter_isolate(struct vm_walk *walk)
{
	u64 roots = walk_register(walk, DWARF_ROOTS);
	struct epochs *epochs;

	if (likely(walk->epochs))
		return true;
	if (walk->vm->build->problem || walk->vm->is_refused || !roots || roots % 8)
		return false;
	epochs = vm_heap(walk->vm, roots ^ (u64)walk->tid << 40);
	epochs->counters[0] = roots - ROOTS_BIAS + layout_of(walk)->full_pauses;
	epochs->counter_size = sizeof(u64);
	epochs->owner = walk->tid == walk->vm->pid ? 0 : walk->tid;
	walk_enter_heap(walk, epochs);
	return true;
}

/* A word of the frame at bp; 0 if that has yet to be pushed. */
static u64 slot_of(struct vm_walk *walk, s32 offset)
{
	return walk->bp + offset >= walk->sp ? walk_word(walk, walk->bp + offset) : 0;
}

/*
 * Where the epochs prove nothing, a function counts if the frame's closure still agrees and its
 * script is older than the sample. Before the first look at an isolate, a script's name must do.
 */
static bool is_old_script(const struct vm_walk *walk, const struct script *script)
{
	return script->met_ns <= walk->moment.time_ns ||
	       (walk->moment.is_before_first_look && script->has_name) ||
	       !strncmp(script->file, "node:", strlen("node:"));
}

static bool closure_agrees(struct vm_walk *walk, const struct bytecode *bytecode, u64 address)
{
	memory_refresh(walk->vm->memory);
	return v8_owner_of_bytecode(walk, address) == bytecode->shared;
}

/* Only the closure can tell an interpreted frame from another that has its leftovers. */
static const struct bytecode *bytecode_at_bp(struct vm_walk *walk, bool is_interpreted)
{
	u64 address = slot_of(walk, BYTECODE);
	const struct bytecode *bytecode;
	bool is_proven;

	*(struct v8 *)walk->vm->state =
		(struct v8){ slot_of(walk, CLOSURE),
			     { slot_of(walk, FEEDBACK), slot_of(walk, BYTECODE_OFFSET) },
			     walk->bp + CLOSURE };
	bytecode = is_reference(address) ? object_at(walk, &bytecode_reader, address) : NULL;
	if (!bytecode)
		return NULL;
	is_proven = object_is_proven(walk, &bytecode->object);
	if (likely(is_proven && is_interpreted))
		return bytecode;
	if (!is_interpreted)
		memset(((struct v8 *)walk->vm->state)->feedback, 0, sizeof(u64[2]));
	return (is_proven || is_old_script(walk, bytecode->function.script)) &&
			       closure_agrees(walk, bytecode, address) ?
		       bytecode :
		       NULL;
}

static bool is_trusted(struct vm_walk *walk, const struct js_code *code)
{
	if (likely(object_is_proven(walk, &code->object)))
		return true;
	memory_refresh(walk->vm->memory);
	return code->tier == TIER_OPTIMISED && walk->moment.is_before_first_look &&
	       code->function.script->has_name &&
	       /* The same function may have been compiled again, to the same place. */
	       (walk->is_exact || safepoint_call_end(&code->safepoints, walk->pc - code->start)) &&
	       field_of(walk, slot_of(walk, CLOSURE), layout_of(walk)->constants.function_shared) ==
		       code->shared;
}

/* A built-in function's frame is its address, and then whatever its words name. */
static struct frame_recipe builtin_recipe(const struct frame *frame, s16 closure_slot)
{
	return (struct frame_recipe){ .adds_address = true,
				      .range = frame->range,
				      .words = { CONTEXT, closure_slot } };
}

static bool add_builtin(struct vm_walk *walk, const struct frame *frame, s16 closure_slot)
{
	u64 closure = slot_of(walk, closure_slot);
	struct builtin *builtin =
		is_reference(closure) ? object_at(walk, &builtin_reader, closure) : NULL;
	struct frame_recipe recipe = builtin_recipe(frame, closure_slot);

	if (!builtin)
		return false;
	/* They are made as the isolate starts, and last as long. */
	walk_add_location(walk, builtin->location);
	recipe.locations = (struct vm_locations){ 1, &builtin->location };
	if (frame->file)
		known_frames_add(walk, &builtin->object, recipe);
	return true;
}

/* The offset's slot is 0 if the frame's address tells the offset. */
static void add_bytecode(struct vm_walk *walk, const struct bytecode *bytecode, s32 offset,
			 s16 offset_slot, bool may_recur)
{
	struct vm_location *location = bytecode_location(walk, bytecode, offset);

	walk_add_location(walk, location);
	if (may_recur)
		known_frames_add(walk, &bytecode->object,
				 (struct frame_recipe){ .locations = { 1, &location },
							.words = { BYTECODE, offset_slot } });
}

/* The frame has the offset of the latest call. Between calls, a handler has the present one. */
static s32 interpreted_offset(struct vm_walk *walk, bool is_under_leaf)
{
	u64 saved = slot_of(walk, BYTECODE_OFFSET),
	    live = walk_register(walk, DWARF_BYTECODE_OFFSET);
	s32 first = (s32)layout_of(walk)->constants.bytecode_header - 1;

	if (is_under_leaf && live < INT32_MAX && (s32)live >= first &&
	    walk_register(walk, DWARF_BYTECODE) == slot_of(walk, BYTECODE))
		return (s32)live - first;
	return is_reference(saved) || small_integer(saved) < first ? -1 :
								     small_integer(saved) - first;
}

/* For a built-in function, or a copy of one, that has the frame at bp. */
static void add_builtin_frame(struct vm_walk *walk, const struct frame *frame, struct site *site,
			      bool is_under_leaf)
{
	u64 context = slot_of(walk, CONTEXT), closure = slot_of(walk, CLOSURE);
	const struct bytecode *bytecode;

	if (!is_reference(context) || !is_reference(closure) || !enter_isolate(walk)) {
		walk_add(walk, frame->address, frame->range);
		if (context == 2 * layout_of(walk)->constants.builtin_exit) {
			if (enter_isolate(walk))
				add_builtin(walk, frame, EXIT_CLOSURE);
		} else if (!is_reference(context) && frame->file) {
			known_frames_add(walk, NULL, builtin_recipe(frame, 0));
		}
		return;
	}
	if (walk->is_exact || !site->runs_bytecode) {
		u32 depth = walk->stack->depth;

		walk_add(walk, frame->address, frame->range);
		if (!slot_of(walk, BYTECODE_OFFSET) && site->runs_bytecode)
			return;
		if (!site->runs_bytecode &&
		    (add_builtin(walk, frame, CLOSURE) || v8_is_builtin(walk, closure)))
			return;
		/* The interpreter's own frame would be the same call again. */
		walk->stack->depth = walk->is_exact && frame->file ? walk->stack->depth : depth;
	}
	bytecode = bytecode_at_bp(walk, site->runs_bytecode);
	site->runs_bytecode |= bytecode != NULL;
	if (bytecode)
		add_bytecode(walk, bytecode, interpreted_offset(walk, is_under_leaf),
			     BYTECODE_OFFSET, !is_under_leaf && (frame->file || site->is_kept));
	/* While a frame is being pushed, the time is its caller's. */
	else if (walk->bp + BYTECODE >= walk->sp)
		walk_add_location(walk, NULL);
}

static void add_generated_frame(struct vm_walk *walk, const struct frame *frame,
				const struct js_code *code, bool has_frame, bool is_under_leaf)
{
	bool is_named = code && is_trusted(walk, code);
	const struct site *site = is_named ? generated_site(walk, code) : NULL;
	const struct bytecode *bytecode;

	if (is_named && code->tier == TIER_OPTIMISED && site->locations.count) {
		struct vm_locations locations = site->locations;

		/* Nothing is inlined at its two ends. */
		if (!has_frame)
			locations =
				(struct vm_locations){ 1, locations.items + locations.count - 1 };
		walk_add_locations(walk, locations);
		if (site->is_kept)
			known_frames_add(walk, &code->object,
					 (struct frame_recipe){ .locations = locations });
	} else if (is_named && code->tier == TIER_REGEXP) {
		walk_add_location(walk, store_built_in(&walk->vm->store, "RegExp", true));
	} else if (code && code->tier == TIER_BASELINE &&
		   (!has_frame || walk->bp + BYTECODE < walk->sp)) {
		/* While a frame is being pushed, the time is its caller's. */
	} else if (code && code->tier == TIER_BASELINE &&
		   (bytecode = bytecode_at_bp(walk, is_named))) {
		add_bytecode(walk, bytecode, site ? site->bytecode_offset : -1, 0,
			     site && site->is_kept);
	} else if (is_named && code->tier == TIER_OTHER && has_frame) {
		add_builtin_frame(walk, frame, (struct site *)site, is_under_leaf);
	} else {
		walk_add_address(walk);
	}
}

/* Adds the frame in hand, and moves to its caller. */
static bool step(struct vm_walk *walk, const struct frame *frame, bool is_under_leaf)
{
	struct site *site = frame->file ? builtin_site(walk, frame) : NULL;
	struct js_code *code =
		!site && enter_isolate(walk) ? v8_code_around(walk, frame->address) : NULL;
	enum leaf_frame leaf = LEAF_HAS_FRAME;
	u64 pc = 0, sp = 0;

	if (walk->is_exact) {
		struct code_path path = site ? site->path :
					code && object_is_proven(walk, &code->object) ?
					       generated_site(walk, code)->path :
					       follow_generated(walk, NULL);

		/* A leaf without a name can stand for its caller too, which saves the rest. */
		if (path.end != PATH_IS_ERASED || (code && is_trusted(walk, code)))
			leaf = find_return(walk, &path, &pc, &sp);
	}
	if (!site)
		add_generated_frame(walk, frame, code, leaf == LEAF_HAS_FRAME, is_under_leaf);
	else if (leaf == LEAF_HAS_FRAME)
		add_builtin_frame(walk, frame, site, is_under_leaf);
	else
		walk_add(walk, frame->address, frame->range);
	if (leaf == LEAF_HAS_FRAME)
		return walk_follow_bp(walk);
	walk_move(walk, pc, sp, walk->bp);
	return leaf == LEAF_LACKS_FRAME;
}

enum step v8_unwind(struct vm_walk *walk)
{
	struct frame frame = *walk->frame;
	bool is_under_leaf = false;

	while (!walk_is_full(walk)) {
		bool is_builtin_leaf = walk->is_exact && frame.file;

		if (!step(walk, &frame, is_under_leaf))
			return walk_cut(walk);
		is_under_leaf = is_builtin_leaf;
		if (!is_under_leaf)
			known_frames_follow(walk);
		frame_place(walk->unwinding, walk->pc, false, &frame);
		if (!v8_owns(walk->vm, &frame))
			return walk_leave(walk);
	}
	return STEP_CALLER;
}
