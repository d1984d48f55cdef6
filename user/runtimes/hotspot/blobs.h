/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/hotspot/hotspot.h"

enum blob_kind {
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_INTERPRETER,
	BLOB_DISPATCH, /* it jumps on to a method, and never touches the stack */
	BLOB_ADAPTER, /* it moves a call's arguments */
	BLOB_SAFEPOINT, /* its caller was interrupted at a poll */
	BLOB_CONTINUATION, /* the stubs of virtual threads */
	BLOB_STUB,
};

/* A piece of the code cache. Offsets count from its start. */
struct blob {
	struct vm_object object;
	u64 start;
	u32 size, frame_size;
	u32 code, frame_complete; /* the second is 0 if it never is */
	enum blob_kind kind;
	struct vm_location *stub; /* unless it is a method's */

	u64 method;
	u32 entry, stubs, deopt_handlers[2];
	s32 original_pc; /* where a frame keeps that, from its sp, when it is to be deoptimised */
	u64 pcs, scopes, metadata;
	u32 nr_pcs;
};

static inline bool blob_is_method(const struct blob *blob)
{
	return blob->kind <= BLOB_NATIVE_WRAPPER;
}

extern const struct object_reader blob_reader;

/* Or NULL. It may not be proven. */
struct blob *blob_around(struct vm_walk *walk, u64 pc);

/*
 * The methods at an offset of a method's blob; none if they cannot be read. Sets *is_safepoint if
 * the compiler has described that very offset.
 */
struct vm_locations blob_scopes(struct vm_walk *walk, const struct blob *blob, u32 offset,
				bool *is_safepoint);
/* The compiled method alone. */
struct vm_locations blob_method(struct vm_walk *walk, const struct blob *blob);
/* What to call an address in any other blob. */
struct vm_locations blob_stub(struct vm_walk *walk, const struct blob *blob, u64 pc);

enum codelet_kind interpreter_codelet(struct vm *vm, u64 pc);
