/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CHAIN_H
#define HRS_CHAIN_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "interpreters.h"
#include "pages.h"

/*
 * Following an interpreter's frames. All of it runs in one user-access window with page faults
 * off, so it is inlined and calls nothing. Neither the description nor the target is trusted:
 * every address is range-checked before it is read, and every loop has a fixed bound.
 *
 * Each language is compiled a second time with HRS_CHAIN_PAGED, to read by the page tables. That
 * is slower, and is for a chain in which the first met a fault.
 */
#ifdef HRS_CHAIN_PAGED
#define HRS_FOLLOW(language) hrs_follow_##language##_paged
#define hrs_chain_open(chain) ((void)(chain), true)
#define hrs_chain_close() barrier()
#define hrs_chain_read(chain, word, from) \
	hrs_pages_read_word((chain)->pages, (__force u64)(from), word)
#else
#define HRS_FOLLOW(language) hrs_follow_##language
#define hrs_chain_open(chain) \
	user_access_begin((const void __user *)NULL, (chain)->limit + sizeof(u64))
#define hrs_chain_close() user_access_end()
#define hrs_chain_read(chain, word, from) ((void)(chain), hrs_arch_read_user_word(from, word))
#endif

/* An absent page is slow to find out about, and absent lines do not end the chain by themselves. */
#define HRS_MOST_FAULTS 32
/* That are looked at in search of the current one. */
#define HRS_MOST_THREADS 4096

struct hrs_chain {
	struct hrs_chain_section *section;
	void *next, *end;
	struct hrs_chain_frame *last;
	u32 max_depth, frames_left, faults;
	u64 limit, thread_pointer;
	u64 seed, epoch;
	u64 process; /* differs between any two runs of a program, and between forks */
	u64 *seen; /* codes that this CPU has defined, in sets of two */
	struct hrs_page_cache *pages;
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

typedef enum hrs_chain_outcome hrs_follower(const struct hrs_description *description,
					    struct hrs_chain *chain);

hrs_follower hrs_follow_python, hrs_follow_python_paged, hrs_follow_ruby, hrs_follow_ruby_paged;

static __always_inline u32 hrs_chain_depth(const struct hrs_chain *chain)
{
	return chain->max_depth - chain->frames_left;
}

/* An address in user memory. Less than a page on from it lies none of the kernel's. */
struct hrs_object {
	const void __user *start;
};

/* An address beyond the limit becomes 0, under speculation too. */
static __always_inline struct hrs_object hrs_object_at(const struct hrs_chain *chain, u64 address)
{
	address &= array_index_mask_nospec(address, chain->limit);
	return (struct hrs_object){ (const void __user *)address };
}

static __always_inline bool hrs_try_member(struct hrs_chain *chain, struct hrs_object object,
					   u8 offset, u64 *word)
{
	if (likely(hrs_chain_read(chain, word, object.start + offset)))
		return true;
	if (++chain->faults > HRS_MOST_FAULTS)
		chain->failed = true;
	return false;
}

/* Gives 0 and marks the chain as failed if the word cannot be read. */
static __always_inline u64 hrs_member(struct hrs_chain *chain, struct hrs_object object, u8 offset)
{
	u64 word;

	if (likely(hrs_try_member(chain, object, offset, &word)))
		return word;
	chain->failed = true;
	return 0;
}

static __always_inline bool hrs_try_peek(struct hrs_chain *chain, u64 address, u64 *word)
{
	return hrs_try_member(chain, hrs_object_at(chain, address), 0, word);
}

static __always_inline u64 hrs_peek(struct hrs_chain *chain, u64 address)
{
	return hrs_member(chain, hrs_object_at(chain, address), 0);
}

static __always_inline u64 hrs_fold(u64 hash, u64 word)
{
	return hrs_arch_folded_product(hash ^ word, 0x9e3779b97f4a7c15ULL);
}

/* The first bytes of a word, of which there are 0 to 7. */
static __always_inline u64 hrs_first_bytes(u64 word, u32 count)
{
	return word & ((1ULL << 8 * count) - 1);
}

/* One check covers it all, since a text is shorter than the unmapped page that follows the limit. */
static __always_inline u64 hrs_hash_text(struct hrs_chain *chain, u64 hash, struct hrs_span text)
{
	const u64 __user *at = hrs_object_at(chain, text.address).start, *end = at + text.size / 8;
	u64 word = 0;

	BUILD_BUG_ON(HRS_MAX_TEXT_BYTES + sizeof(u64) > PAGE_SIZE);
	for (; at != end; at++) {
		if (unlikely(!hrs_chain_read(chain, &word, at)))
			goto fault;
		hash = hrs_fold(hash, word);
	}
	if (text.size % 8 && unlikely(!hrs_chain_read(chain, &word, at)))
		goto fault;
	return hrs_fold(hash + text.size, hrs_first_bytes(word, text.size % 8));
fault:
	chain->faults++;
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

static __always_inline bool hrs_put_frame(struct hrs_chain *chain, u64 code, s32 position,
					  u32 flags)
{
	struct hrs_chain_frame *frame = chain->next;

	if (unlikely(!chain->frames_left || (void *)(frame + 1) > chain->end))
		return false;
	frame->code = code;
	frame->position = position;
	frame->flags = flags;
	chain->last = frame;
	chain->next = frame + 1;
	chain->frames_left--;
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
	chain->section->flags |= HRS_CHAIN_DEFINES;
	if (chain->will_commit) {
		set[1] = set[0];
		set[0] = chain->last->code + chain->epoch;
	}
}

#endif
