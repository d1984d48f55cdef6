// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/x86/sites.h"

#include <hrsampler/x86/code.h>

#include "runtimes/x86/code_path.h"

/* A method moves sp only for a moment, to save registers. A stub may keep it moved for long. */
#define PATIENCE_IN_A_METHOD 16
#define PATIENCE_IN_A_STUB 128

static bool read_code(void *memory, u64 address, u8 bytes[LONGEST_INSTRUCTION_BYTES])
{
	return memory_read(memory, address, bytes, LONGEST_INSTRUCTION_BYTES);
}

static struct code_path follow(struct vm_walk *walk, const struct blob *blob, u32 offset, u32 goal)
{
	bool is_method = blob_is_method(blob);
	struct path_request request = {
		.read = read_code,
		.context = walk->vm->memory,
		.low = blob->start + blob->code,
		.high = blob->start + (is_method ? blob->stubs : blob->size),
		.goal = goal ? blob->start + goal : 0,
		.patience = is_method && !goal ? PATIENCE_IN_A_METHOD : PATIENCE_IN_A_STUB,
	};

	return code_path_follow(walk->paths, &request, blob->start + offset);
}

static bool follows_call(struct vm_walk *walk, u64 pc)
{
	u8 code[HRS_LONGEST_CALL];

	return memory_read(walk->vm->memory, pc - sizeof(code), code, sizeof(code)) &&
	       hrs_call_before(code + sizeof(code));
}

static void set_frameless(struct site *site, s32 return_slot)
{
	site->rule = SITE_BY_SP;
	site->return_slot = return_slot;
	site->bp_slot = BP_UNCHANGED;
}

/* A whole frame ends in the caller's bp and the return address. It begins so far above sp. */
static void set_framed(struct site *site, const struct blob *blob, s32 start)
{
	site->rule = blob->frame_size >= 16 ? SITE_BY_SP : SITE_NONE;
	site->return_slot = start + (s32)blob->frame_size - 8;
	site->bp_slot = site->return_slot - 8;
}

static bool set_by_path(struct site *site, const struct code_path *path)
{
	if (path->return_address.kind != ORIGIN_STACK || path->end == PATH_JUMPS_ANYWHERE)
		return false;
	set_frameless(site, path->return_address.at);
	if (path->bp.kind == ORIGIN_STACK && path->bp.at == path->return_address.at - 8)
		site->bp_slot = path->bp.at;
	return true;
}

static void study_prologue(struct vm_walk *walk, const struct blob *blob, u32 offset,
			   struct site *site)
{
	struct code_path path;

	/* The first instruction is overwritten when the method is retired. */
	if (offset <= blob->entry) {
		set_frameless(site, 0);
		return;
	}
	path = follow(walk, blob, offset, blob->frame_complete);
	/* Some methods have a quick way that needs no frame. */
	if (path.end == PATH_RETURNS)
		set_by_path(site, &path);
	if (path.end != PATH_ARRIVES || !path.knows_sp)
		return;
	set_framed(site, blob, path.sp);
	if (path.saves_bp)
		site->bp_slot = BP_UNCHANGED;
}

/* Returns whether the frame is whole, and not already being taken down. */
static bool study_body(struct vm_walk *walk, const struct blob *blob, u32 offset, struct site *site)
{
	struct code_path path = follow(walk, blob, offset, 0);

	if (path.end != PATH_RETURNS || !set_by_path(site, &path)) {
		set_framed(site, blob, path.highest_sp);
		return true;
	}
	/* After a call that never returns lies unrelated code, which may have no frame. */
	if (path.has_called && site->bp_slot == BP_UNCHANGED)
		set_framed(site, blob, 0);
	return site->return_slot >= (s32)blob->frame_size - 8;
}

static void study_method(struct vm_walk *walk, const struct blob *blob, u32 offset, bool is_exact,
			 struct site *site)
{
	bool is_safepoint = false, is_whole = false;
	struct vm_locations scopes = blob_scopes(walk, blob, offset, &is_safepoint);

	if (!is_exact && !is_safepoint && !follows_call(walk, blob->start + offset))
		return;
	if (is_safepoint && !is_exact) {
		set_framed(site, blob, 0);
		is_whole = true;
	} else if (offset >= blob->stubs) {
		/* The way from one of its calls to the interpreter, or to a handler. */
		set_frameless(site, 0);
		site->locations = (struct vm_locations){ 0 };
		return;
	} else if (offset < blob->frame_complete && is_exact) {
		study_prologue(walk, blob, offset, site);
	} else {
		is_whole = study_body(walk, blob, offset, site) && offset >= blob->frame_complete;
	}
	site->locations = is_whole ? scopes : blob_method(walk, blob);
}

/* A stub may have pushed more before it made its frame. */
static void set_by_bp(struct vm_walk *walk, const struct blob *blob, u64 after_leave,
		      struct site *site)
{
	struct code_path rest = { 0 };

	if (after_leave)
		rest = follow(walk, blob, after_leave - blob->start, 0);
	site->rule = SITE_BY_BP;
	site->return_slot = 8;
	if (rest.end == PATH_RETURNS && rest.return_address.kind == ORIGIN_STACK)
		site->return_slot += rest.return_address.at;
}

static void study_stub(struct vm_walk *walk, const struct blob *blob, u32 offset, bool is_exact,
		       struct site *site)
{
	bool has_frame = blob->frame_size >= 16;
	struct code_path path;

	site->locations = blob_stub(walk, blob, blob->start + offset - !is_exact);
	if (!is_exact && !follows_call(walk, blob->start + offset))
		return;
	if (blob->kind == BLOB_DISPATCH) {
		set_frameless(site, 0);
		return;
	}
	path = follow(walk, blob, offset, 0);
	site->has_caller_sp = !(path.written & 1U << DWARF_R13);
	if (has_frame && !is_exact) {
		set_framed(site, blob, 0);
	} else if (path.end == PATH_LEAVES_BY_BP) {
		set_by_bp(walk, blob, path.after_leave, site);
	} else if (!set_by_path(site, &path)) {
		/* One that passes an exception on pops the return address, and jumps to the handler. */
		set_frameless(site, path.highest_sp ? path.highest_sp - 8 : 0);
		site->rule = SITE_BY_EITHER;
	}
}

const struct site *site_at(struct vm_walk *walk, struct blob *blob, u64 pc, bool is_exact)
{
	struct vm *vm = walk->vm;
	u32 offset = pc - blob->start;
	u64 key = note_key(blob->object.serial, 2 * offset + is_exact);
	struct site *site = map_get_pointer(&vm->store.notes, key), found = { 0 };

	if (likely(site))
		return site;
	memory_refresh(vm->memory);
	if (blob_is_method(blob))
		study_method(walk, blob, offset, is_exact, &found);
	else
		study_stub(walk, blob, offset, is_exact, &found);
	if (!object_remains(walk, &blob_reader, blob->start, &blob->object))
		return NULL;
	site = store_copy(&vm->store, &found, sizeof(found));
	map_set_pointer(&vm->store.notes, key, site);
	return site;
}
