/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_DEFINITIONS_H
#define HRS_DEFINITIONS_H

/*
 * Definitions come after a sample's frames, and take the work that those have left: the reader may
 * know a code from another CPU, or from earlier. Those that this CPU has never defined come first.
 */
#include "runtimes/walker.h"

#define HRS_WORK_OF_A_NEW_CODE 80
#define HRS_WORK_OF_A_DEFINITION 330
/* That a sample may do however deep its stack, so that the stack is named in the end. */
#define HRS_LEAST_WORK_TO_DEFINE 2500

struct hrs_code_parts {
	struct hrs_code code;
	struct hrs_span part[HRS_CODE_PARTS];
};

static __always_inline bool hrs_needs_definition(const struct hrs_walker *walk, u64 key)
{
	return !hrs_code_is_defined(walk->codes, key, walk->now);
}

static __always_inline void hrs_define_later(struct hrs_walker *walk, u64 key, u64 code, u64 method)
{
	struct hrs_pending_code pending = { key, code, method };

	hrs_charge(walk, HRS_WORK_OF_A_NEW_CODE);
	if (walk->end_of_new == walk->first_stale)
		walk->left_new_codes = true;
	else if (hrs_code_was_defined(walk->codes, key))
		*--walk->first_stale = pending;
	else
		*walk->end_of_new++ = pending;
}

/* Returns NULL when nothing more is to be defined in this sample. */
static __always_inline const struct hrs_pending_code *hrs_next_to_define(struct hrs_walker *walk)
{
	if (walk->next_pending == walk->codes->pending && walk->work < HRS_LEAST_WORK_TO_DEFINE)
		walk->work = HRS_LEAST_WORK_TO_DEFINE;
	if (walk->next_pending == walk->end_of_new)
		walk->next_pending = walk->first_stale;
	if (walk->next_pending == walk->codes->pending + HRS_MAX_PENDING_CODES ||
	    walk->is_abandoned)
		return NULL;
	if (walk->faults > HRS_MAX_FAULTS || !hrs_spend(walk, HRS_WORK_OF_A_DEFINITION)) {
		walk->left_new_codes |= walk->next_pending < walk->end_of_new;
		return NULL;
	}
	walk->failed = false;
	return walk->next_pending++;
}

/* Does nothing if a read of the parts has failed. Without room, a later sample defines it. */
static __always_inline void hrs_define_code(struct hrs_walker *walk,
					    const struct hrs_code_parts *parts)
{
	/* The loops use pointers, since UBSAN would check an index with a call. */
	const struct hrs_span *part, *end = parts->part + HRS_CODE_PARTS;
	struct hrs_code *code = walk->next;
	u32 size = sizeof(*code);

	for (part = parts->part; part < end; part++)
		size += hrs_room_for(*part);
	walk->left_new_codes |= size > walk->end - walk->next;
	if (walk->failed || size > walk->end - walk->next)
		return;
	hrs_charge(walk, size / HRS_BYTES_A_UNIT_OF_WORK);
	*code = parts->code;
	walk->next = code + 1;
	for (part = parts->part; part < end; part++) {
		u32 faults = walk->faults;

		hrs_put_span(walk, *part);
		/* A name that is cut short would be remembered. */
		if (walk->faults != faults && part < parts->part + HRS_CODE_LINES) {
			walk->next = code;
			return;
		}
	}
	walk->section->flags |= HRS_INTERP_DEFINES;
	if (walk->will_commit)
		hrs_code_remember(walk->codes, code->key, walk->now);
}

/* Whether a walk that is over defined some of its codes, but not all. */
static inline bool hrs_has_more_to_define(const struct hrs_walker *walk)
{
	return walk->left_new_codes && walk->section->flags & HRS_INTERP_DEFINES;
}

static inline const void *hrs_after_bytes(const struct hrs_bytes *bytes)
{
	return bytes->bytes + round_up(bytes->size, 8);
}

/* Of a section that a walk has made. The last is followed by the section's end. */
static inline const struct hrs_code *hrs_first_definition(const struct hrs_interp_stack *section)
{
	const void *at = (const struct hrs_interp_frame *)(section + 1) + section->nr_written;

	return section->flags & HRS_INTERP_NAMED ? hrs_after_bytes(at) : at;
}

static inline const struct hrs_code *hrs_next_definition(const struct hrs_code *code)
{
	const void *at = code + 1;

	for (int part = 0; part < HRS_CODE_PARTS; part++)
		at = hrs_after_bytes(at);
	return at;
}

#define hrs_for_each_definition(code, section)                               \
	for (const struct hrs_code *code = hrs_first_definition(section);    \
	     (const void *)code < (const void *)(section) + (section)->size; \
	     code = hrs_next_definition(code))

static inline void hrs_remember_section(struct hrs_code_cache *cache,
					const struct hrs_interp_stack *section, u64 now)
{
	hrs_for_each_definition(code, section)
		hrs_code_remember(cache, code->key, now);
}

static inline void hrs_forget_section(struct hrs_code_cache *cache,
				      const struct hrs_interp_stack *section, u64 now)
{
	hrs_for_each_definition(code, section)
		hrs_code_forget(cache, code->key, now);
}

#endif
