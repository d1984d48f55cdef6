/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/vm/vm.h"

/*
 * A sample has only addresses, and what they meant is read later, when other code may lie there. An
 * object is proven for a sample if it was read in the sample's own epoch, or with the same identity
 * both before the sample and after it. Only proven objects give names.
 *
 * This is the first member of whatever a runtime reads by an address: a method, or a piece of code.
 */
struct vm_object {
	u64 identity; /* differs between any two that follow each other at an address; never 0 */
	u64 from_ns, seen_ns; /* it was there for all of this time */
	u32 seen_epoch; /* in which it was last read; or 0 */
	u32 alive_epoch; /* in which a stack held it, so that it lasts until the end; or 0 */
	u32 serial;
};

/* There can be 8 kinds in a runtime. */
struct object_reader {
	u8 number;
	/*
	 * Reads what is at the address now. Returns the known object, which may be NULL, if its
	 * identity is the same; or a new one from the store; or NULL if there is none.
	 */
	struct vm_object *(*read)(struct vm_walk *walk, u64 address, struct vm_object *known);
};

static inline u64 object_key(const struct vm_walk *walk, u8 kind, u64 address)
{
	return (address & ~7ULL) ^ (u64)walk->epochs->number << 48 ^ kind;
}

static inline bool object_is_proven(const struct vm_walk *walk, const struct vm_object *object)
{
	const struct moment *moment = &walk->moment;

	if (moment->epoch && moment->epoch == object->alive_epoch)
		return true;
	return moment->time_ns <= object->seen_ns &&
	       (object->from_ns <= moment->time_ns ||
		(moment->epoch && moment->epoch == object->seen_epoch));
}

/*
 * The object at an address, or NULL. If it is not proven, it is what was there at some time after
 * the sample, or the last that was seen of a process that has ended.
 */
void *object_at(struct vm_walk *walk, const struct object_reader *reader, u64 address);
/* The same for an address that was read just now, from a live object, and not from the sample. */
void *object_now_at(struct vm_walk *walk, const struct object_reader *reader, u64 address);
/* Whether it is still there, and so all that was read from it since it was found is its own. */
bool object_remains(struct vm_walk *walk, const struct object_reader *reader, u64 address,
		    struct vm_object *object);

/* For one that the runtime never frees. */
static inline void object_keep(struct vm_object *object)
{
	object->from_ns = 0;
	object->seen_ns = UINT64_MAX;
}

static inline u64 identity_with(u64 identity, u64 part)
{
	return hash_u64(hash_u64(identity) + part) | 1;
}
