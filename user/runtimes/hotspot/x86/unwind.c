// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Compiled frames have a fixed size, and use bp as they like. Interpreted frames go by bp. Each step
 * moves to a return address, which the next one checks before it adds a frame.
 */
#include "runtimes/hotspot/x86/sites.h"
#include "runtimes/vm/known_frames.h"

/* An interpreted frame, from bp. */
#define CALLER_SP (-8)
#define METHOD (-24)
#define BYTECODE (-64)
#define FIXED_PART 72

#define LARGEST_ARGUMENTS 4096
#define LARGEST_STUB_FRAME 4096
/* From a virtual thread's outermost frame to its carrier's innermost. */
#define LONGEST_WAY_TO_CARRIER 1024

static const struct hotspot *jvm_of(const struct vm_walk *walk)
{
	return walk->vm->state;
}

/* Its bounds are taken from the first sample that is in it, since until it runs they may shrink. */
static bool is_in_interpreter(struct vm_walk *walk, u64 pc, struct blob **blob)
{
	struct hotspot *jvm = walk->vm->state;

	*blob = NULL;
	if (extent_holds(jvm->interpreter, pc))
		return true;
	if (extent_holds(jvm->code_cache, pc))
		*blob = blob_around(walk, pc);
	if (!*blob || (*blob)->kind != BLOB_INTERPRETER)
		return false;
	jvm->interpreter = (struct extent){ (*blob)->start, (*blob)->start + (*blob)->size };
	return true;
}

static bool is_deopt_handler(const struct blob *blob, u64 pc)
{
	return blob->kind == BLOB_COMPILED && (pc - blob->start == blob->deopt_handlers[0] ||
					       pc - blob->start == blob->deopt_handlers[1]);
}

/* NULL unless it follows a call in compiled code. */
static const struct site *compiled_call_at(struct vm_walk *walk, struct blob *blob, u64 pc)
{
	const struct site *site =
		blob && blob_is_method(blob) ? site_at(walk, blob, pc, false) : NULL;

	return site && site->rule != SITE_NONE ? site : NULL;
}

static bool may_return_to(struct vm_walk *walk, u64 pc)
{
	struct blob *blob;

	return pc == jvm_of(walk)->call_stub_return || is_in_interpreter(walk, pc, &blob) ||
	       (blob && (is_deopt_handler(blob, pc) || compiled_call_at(walk, blob, pc)));
}

static bool is_just_above_sp(const struct vm_walk *walk, u64 address)
{
	return address - walk->sp < LARGEST_ARGUMENTS && !(address % 8);
}

/*
 * From an adapter or the start of an interpreted method, where bp is still the caller's. The return
 * address is taken off the stack for a while, to make room beneath it.
 */
static bool leave_call(struct vm_walk *walk, bool has_caller_sp)
{
	u64 pc = walk_register(walk, DWARF_AX), sp = walk_register(walk, DWARF_R13),
	    next = walk->sp;

	if (!may_return_to(walk, pc)) {
		/* It may have pushed bp as well. */
		next += walk_word(walk, next) == walk->bp ? 16 : 8;
		pc = walk_word(walk, next - 8);
		if (!may_return_to(walk, pc))
			return false;
	}
	walk_move(walk, pc, has_caller_sp && is_just_above_sp(walk, sp) ? sp : next, walk->bp);
	return true;
}

/* From the last instructions of an interpreted method, whose frame has gone. */
static bool leave_return(struct vm_walk *walk)
{
	u64 pc = walk_register(walk, DWARF_R13), sp = walk_register(walk, DWARF_BX);

	if (!may_return_to(walk, pc))
		pc = walk_word(walk, walk->sp);
	if (!is_just_above_sp(walk, sp) || !may_return_to(walk, pc))
		return false;
	walk_move(walk, pc, sp, walk->bp);
	return true;
}

static bool leave_interpreted_frame(struct vm_walk *walk, u64 caller_sp)
{
	/* A method handle takes its last argument off the stack, after that sp was noted. */
	if (!walk_follow_bp(walk) || caller_sp + 8 < walk->sp)
		return false;
	walk->sp = max_u64(walk->sp, caller_sp);
	return true;
}

/* Or NULL. */
static const struct method *method_at_bp(struct vm_walk *walk)
{
	u64 address = walk->bp >= walk->sp + FIXED_PART ? walk_word(walk, walk->bp + METHOD) : 0;

	return address && !(address % 8) ? object_at(walk, &method_reader, address) : NULL;
}

static bool runs_at(const struct method *method, u64 bytecode)
{
	return method && bytecode - method->bytecodes < method->code_size;
}

static void add_method(struct vm_walk *walk, const struct method *method, u64 bytecode)
{
	struct vm_location *location = method_location(
		walk->vm, method, method->code_size ? bytecode - method->bytecodes : 0);

	walk_add_location(walk, location);
	known_frames_add(walk, &method->object,
			 (struct frame_recipe){ .locations = { 1, &location },
						.words = { METHOD, BYTECODE },
						.caller_sp = CALLER_SP });
}

static bool step_by_interpreted_frame(struct vm_walk *walk, const struct method *method,
				      u64 bytecode)
{
	bool is_proven = method && object_is_proven(walk, &method->object);

	if (!runs_at(method, bytecode))
		bytecode = walk_word(walk, walk->bp + BYTECODE);
	if (is_proven && (runs_at(method, bytecode) || !method->code_size))
		add_method(walk, method, bytecode);
	/* If nothing can have changed since the sample, this is no frame. */
	else if (walk->bp < walk->sp + FIXED_PART || is_proven ||
		 (walk->moment.epoch == walk->epochs->latest && !walk->epochs->has_ended))
		return false;
	else
		walk_add_address(walk);
	return leave_interpreted_frame(walk, walk_word(walk, walk->bp + CALLER_SP));
}

static bool step_from_interpreted_leaf(struct vm_walk *walk)
{
	const struct method *method = method_at_bp(walk);
	u64 r13 = walk_register(walk, DWARF_R13);
	enum codelet_kind kind;

	if (runs_at(method, r13))
		return step_by_interpreted_frame(walk, method, r13);
	kind = interpreter_codelet(walk->vm, walk->pc);
	if (kind == CODELET_BODY)
		return step_by_interpreted_frame(walk, method, 0);
	/* The frame is being pushed. Until it has a method, the time is the caller's. */
	if (kind == CODELET_ENTRY && walk->bp - walk->sp < FIXED_PART)
		return leave_interpreted_frame(
			walk, walk->bp > walk->sp ? walk_word(walk, walk->bp + CALLER_SP) : r13);
	if (kind == CODELET_ENTRY && is_just_above_sp(walk, r13))
		return leave_call(walk, true);
	if (leave_return(walk))
		return true;
	/* In a native method, r13 has no bytecode to point at. */
	return method && !method->code_size && step_by_interpreted_frame(walk, method, 0);
}

/* Only the inner frames of a virtual thread are on its carrier's stack, once it has been parked. */
static bool leave_virtual_thread(struct vm_walk *walk)
{
	for (u64 slot = walk->sp; slot < walk->sp + LONGEST_WAY_TO_CARRIER; slot += 8) {
		u64 pc = walk_word(walk, slot), bp = walk_word(walk, slot - 8), caller = 0;
		const struct method *method;
		const struct site *site;
		struct blob *blob;
		const char *name = "";

		if (is_in_interpreter(walk, pc, &blob) && bp > slot)
			caller = walk_word(walk, bp + METHOD);
		if (caller && (method = object_at(walk, &method_reader, caller)))
			name = method->function->name;
		else if ((site = compiled_call_at(walk, blob, pc)) && site->locations.count)
			name = site->locations.items[0]->function->name;
		if (strcmp(name, "jdk.internal.vm.Continuation.run") != 0)
			continue;
		walk_add_location(walk,
				  store_built_in(&walk->vm->store, "[frames in the heap]", false));
		walk_move(walk, pc, slot + 8, bp);
		return true;
	}
	return false;
}

static bool step_by_site(struct vm_walk *walk, const struct site *site)
{
	u64 sp = walk->sp, bp = walk->bp, slot = sp + site->return_slot;

	if (site->rule == SITE_NONE || site->return_slot < 0)
		return false;
	if (site->rule == SITE_BY_SP ||
	    (site->rule == SITE_BY_EITHER && may_return_to(walk, walk_word(walk, slot)))) {
		walk_move(walk, walk_word(walk, slot), slot + 8,
			  site->bp_slot == BP_UNCHANGED ? bp : walk_word(walk, sp + site->bp_slot));
		return true;
	}
	if (bp - sp >= LARGEST_STUB_FRAME)
		return false;
	slot = bp + (site->rule == SITE_BY_BP ? site->return_slot : 8);
	walk_move(walk, walk_word(walk, slot), slot + 8, walk_word(walk, bp));
	return true;
}

static bool step_by_blob(struct vm_walk *walk, struct blob *blob)
{
	bool is_proven = object_is_proven(walk, &blob->object);
	const struct site *site;

	if (!walk->is_exact && is_deopt_handler(blob, walk->pc)) {
		walk->pc = walk_word(walk, walk->sp + blob->original_pc);
		if (walk->pc - blob->start >= blob->size)
			return false;
	}
	site = site_at(walk, blob, walk->pc, walk->is_exact);
	if (site && site->rule == SITE_NONE && !walk->is_exact)
		return blob->kind == BLOB_CONTINUATION && leave_virtual_thread(walk);
	if (is_proven && site && site->locations.count)
		walk_add_locations(walk, site->locations);
	else if (!is_proven || !site || walk->pc - blob->start < blob->stubs)
		walk_add_address(walk);
	/* Other code would not have a call at this very place. A leaf has no such witness. */
	if (!site || (!is_proven && walk->is_exact))
		return false;
	if (blob_is_method(blob) && site->locations.count && site->rule == SITE_BY_SP &&
	    site->bp_slot >= 0 && site->bp_slot == site->return_slot - 8)
		known_frames_add(walk, &blob->object,
				 (struct frame_recipe){ .locations = site->locations,
							.size = site->return_slot + 8 });
	if (blob->kind == BLOB_ADAPTER && walk->is_exact)
		return leave_call(walk, site->has_caller_sp);
	if (!step_by_site(walk, site))
		return false;
	walk->is_exact = blob->kind == BLOB_SAFEPOINT;
	return true;
}

enum step hotspot_unwind(struct vm_walk *walk)
{
	const struct hotspot *jvm = jvm_of(walk);
	u32 first_depth = walk->stack->depth;
	bool has_caller = jvm->tables, is_first = true;

	if (has_caller && !walk->epochs)
		walk_enter_heap(walk, vm_heap(walk->vm, 0));
	for (u64 address = walk->frame->address; !has_caller || !walk_is_full(walk);
	     is_first = false) {
		struct blob *blob = NULL;

		if (!has_caller) {
			if (walk->stack->depth == first_depth)
				walk_add(walk, address, NULL);
			return walk_cut(walk);
		}
		known_frames_follow(walk);
		if (walk->pc == jvm->call_stub_return && !walk->is_exact)
			return walk_follow_bp(walk) ? walk_leave(walk) : walk_cut(walk);
		if (is_in_interpreter(walk, walk->pc, &blob)) {
			has_caller = is_first && walk->is_exact ?
					     step_from_interpreted_leaf(walk) :
					     step_by_interpreted_frame(walk, method_at_bp(walk), 0);
			continue;
		}
		has_caller = blob && step_by_blob(walk, blob);
		/* Native code calls Java only through a stub. */
		if (has_caller && !blob_is_method(blob) && !extent_holds(jvm->code_cache, walk->pc))
			return walk_leave(walk);
	}
	return STEP_CALLER;
}
