/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CHAIN_H
#define HRS_CHAIN_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "interpreters.h"

/*
 * Following an interpreter's frames. All of it runs in one user-access window with page faults
 * off, so it is inlined and calls nothing. Neither the description nor the target is trusted:
 * every address is range-checked as it is read, and every loop has a fixed bound.
 */

/* An absent page is slow to find out about, and absent lines do not end the chain by themselves. */
#define HRS_MOST_FAULTS 32
/* That are looked at in search of the current one. */
#define HRS_MOST_THREADS 4096

struct hrs_chain {
	struct hrs_chain_section *section;
	void *next, *end;
	struct hrs_chain_frame *last;
	u32 depth, max_depth, faults;
	u64 limit, thread_pointer;
	u64 seed, epoch;
	u64 process; /* differs between any two runs of a program, and between forks */
	u64 *seen; /* codes that this CPU has defined, in sets of two */
	bool will_commit;
	bool failed; /* a read, or a check of what was read */
};

struct hrs_span {
	u64 address;
	u32 size, width;
};

struct hrs_code_parts {
	struct hrs_code code;
	struct hrs_span part[HRS_CODE_PARTS];
};

enum hrs_chain_outcome hrs_follow_python(const struct hrs_description *description,
					 struct hrs_chain *chain);
enum hrs_chain_outcome hrs_follow_ruby(const struct hrs_description *description,
				       struct hrs_chain *chain);

static __always_inline bool hrs_try_peek(struct hrs_chain *chain, u64 address, u64 *word)
{
	/* An address beyond the limit becomes 0, under speculation too. */
	address &= array_index_mask_nospec(address, chain->limit);
	unsafe_get_user(*word, (const u64 __user *)address, fault);
	return true;
fault:
	chain->faults++;
	return false;
}

/* Gives 0 and marks the chain as failed if the word cannot be read. */
static __always_inline u64 hrs_peek(struct hrs_chain *chain, u64 address)
{
	u64 word;

	if (likely(hrs_try_peek(chain, address, &word)))
		return word;
	chain->failed = true;
	return 0;
}

static __always_inline u64 hrs_fold(u64 hash, u64 word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (u64)product ^ (u64)(product >> 64);
}

/* The first bytes of a word, of which there are 0 to 7. */
static __always_inline u64 hrs_first_bytes(u64 word, u32 count)
{
	return word & ((1ULL << 8 * count) - 1);
}

/* One check covers it all, since a text is shorter than the unmapped page that follows the limit. */
static __always_inline u64 hrs_hash_text(struct hrs_chain *chain, u64 hash, struct hrs_span text)
{
	u64 start = text.address & array_index_mask_nospec(text.address, chain->limit), word = 0;
	const u64 __user *at = (const u64 __user *)start, *end = at + text.size / 8;

	BUILD_BUG_ON(HRS_MAX_TEXT_BYTES + sizeof(u64) > PAGE_SIZE);
	for (; at != end; at++) {
		unsafe_get_user(word, at, fault);
		hash = hrs_fold(hash, word);
	}
	if (text.size % 8)
		unsafe_get_user(word, at, fault);
	return hrs_fold(hash + text.size, hrs_first_bytes(word, text.size % 8));
fault:
	chain->failed = true;
	return 0;
}

/* Lines lie apart from their code and may be absent, which must not cost the frame its name. */
static __always_inline u64 hrs_hash_lines(struct hrs_chain *chain, u64 hash, struct hrs_span lines)
{
	u64 first = 0;

	if (lines.size >= sizeof(first) && !hrs_try_peek(chain, lines.address, &first))
		first = 0;
	return hrs_fold(hrs_fold(hash + lines.size, lines.address), first);
}

static __always_inline struct hrs_span hrs_span_of(u64 address, u64 size, u32 most, u32 width)
{
	return (struct hrs_span){ address, size < most ? size : most, width };
}

static __always_inline u32 hrs_room_for(struct hrs_span span)
{
	return sizeof(struct hrs_bytes) + round_up(span.size, 8);
}

/* There must be room. What cannot be read is left off. */
static __always_inline void hrs_put_span(struct hrs_chain *chain, struct hrs_span span)
{
	struct hrs_bytes *bytes = chain->next;
	u64 *to = (u64 *)bytes->bytes, word;
	u32 done;

	for (done = 0; done < span.size && hrs_try_peek(chain, span.address + done, &word);
	     done += 8)
		*to++ = span.size - done < 8 ? hrs_first_bytes(word, span.size - done) : word;
	bytes->size = done < span.size ? done : span.size;
	bytes->width = span.width;
	chain->next = to;
}

static __always_inline void hrs_put_thread_name(struct hrs_chain *chain, struct hrs_span name)
{
	if (chain->failed || !name.size || hrs_room_for(name) > chain->end - chain->next)
		return;
	chain->section->flags |= HRS_CHAIN_NAMED;
	hrs_put_span(chain, name);
}

static __always_inline bool hrs_put_frame(struct hrs_chain *chain, u64 code, u64 position,
					  u32 flags)
{
	struct hrs_chain_frame *frame = chain->next;

	if (unlikely(chain->depth == chain->max_depth || (void *)(frame + 1) > chain->end ||
		     chain->faults > HRS_MOST_FAULTS))
		return false;
	frame->code = code;
	frame->position = position < HRS_NO_POSITION ? position : HRS_NO_POSITION;
	frame->flags = flags;
	chain->last = frame;
	chain->next = frame + 1;
	chain->depth++;
	return true;
}

static __always_inline u64 *hrs_seen_set(const struct hrs_chain *chain, u64 code)
{
	return &chain->seen[code % (HRS_SEEN_CODES / 2) * 2];
}

static __always_inline bool hrs_code_is_new(const struct hrs_chain *chain, u64 code)
{
	const u64 *set = hrs_seen_set(chain, code);

	return set[0] != code + chain->epoch && set[1] != code + chain->epoch;
}

/* Defines the code of the frame that was just put. Without room, a later sample does. */
static __always_inline void hrs_define_code(struct hrs_chain *chain,
					    const struct hrs_code_parts *parts)
{
	/* Not by index, which UBSAN would check with a call. */
	const struct hrs_span *part, *end = parts->part + HRS_CODE_PARTS;
	u64 *set = hrs_seen_set(chain, chain->last->code);
	struct hrs_code *code = chain->next;
	u32 size = sizeof(*code);

	for (part = parts->part; part < end; part++)
		size += hrs_room_for(*part);
	if (size > chain->end - chain->next)
		return;
	*code = parts->code;
	chain->next = code + 1;
	for (part = parts->part; part < end; part++)
		hrs_put_span(chain, *part);
	chain->last->flags |= HRS_FRAME_DEFINES;
	if (chain->will_commit) {
		set[1] = set[0];
		set[0] = chain->last->code + chain->epoch;
	}
}

#endif
