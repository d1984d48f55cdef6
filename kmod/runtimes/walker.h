/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_INTERP_H
#define HRS_INTERP_H

#include <hrsampler/interpreter.h>

#include "fast_paths.h"
#include "runtimes/platform.h"

/* An absent page is slow to find out about, and absent lines do not end the stack by themselves. */
#define HRS_MAX_FAULTS 32
/* The search for the current thread gives up after this many. */
#define HRS_MAX_THREADS 4096

/*
 * One walk of an interpreter's stack. Neither the description nor the target is trusted: every
 * address is range-checked before it is read, and every loop has a fixed bound.
 */
struct hrs_walker {
	struct hrs_interp_stack *section;
	void *next, *end;
	struct hrs_interp_frame *last;
	u32 max_depth, frames_left, faults;
	u64 limit, thread_pointer, sp;
	u64 loop_register; /* the one in which PHP's loop keeps its place, or 0 */
	u64 seed, epoch;
	u64 process; /* differs between any two runs of a program, and between forks */
	u64 *seen; /* codes that this CPU has defined, in sets of two */
	void *memory; /* for hrs_memory_read() */
	bool will_commit;
	bool failed; /* a read has failed, or a check of what was read */
};

struct hrs_span {
	u64 address;
	u32 size, width;
};

struct hrs_code_parts {
	struct hrs_code code;
	struct hrs_span part[HRS_CODE_PARTS];
};

/* Each language defines one, as HRS_RUNTIME(language). */
struct hrs_runtime {
	bool (*is_valid)(const void *layout);
	enum hrs_interp_outcome (*walk)(const struct hrs_description *description,
					struct hrs_walker *walk);
};

#define HRS_DECLARE_RUNTIME(language) \
	extern const struct hrs_runtime hrs_##language, hrs_##language##_paged;
HRS_FOR_EACH_RUNTIME(HRS_DECLARE_RUNTIME)

/* Safety does not rest on this, since every read is checked. It catches a caller's slips. */
static inline bool hrs_offsets_are_sane(const s32 *offsets, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*offsets); i++) {
		if (offsets[i] < -(1 << 20) || offsets[i] > 1 << 20)
			return false;
	}
	return true;
}

static __always_inline u32 hrs_walker_depth(const struct hrs_walker *walk)
{
	return walk->max_depth - walk->frames_left;
}

/* A checked address: the page that follows it holds none of the kernel's memory. */
struct hrs_object {
	const void __user *start;
};

/* An address beyond the limit becomes 0, under speculation too. */
static __always_inline struct hrs_object hrs_object_at(const struct hrs_walker *walk, u64 address)
{
	address &= array_index_mask_nospec(address, walk->limit);
	return (struct hrs_object){ (const void __user *)address };
}

static __always_inline bool hrs_try_member(struct hrs_walker *walk, struct hrs_object object,
					   u8 offset, u64 *word)
{
	if (likely(hrs_memory_read(walk, word, object.start + offset)))
		return true;
	if (++walk->faults > HRS_MAX_FAULTS)
		walk->failed = true;
	return false;
}

/* Gives 0 and marks the walk as failed if the word cannot be read. */
static __always_inline u64 hrs_member(struct hrs_walker *walk, struct hrs_object object, u8 offset)
{
	u64 word;

	if (likely(hrs_try_member(walk, object, offset, &word)))
		return word;
	walk->failed = true;
	return 0;
}

static __always_inline bool hrs_try_peek(struct hrs_walker *walk, u64 address, u64 *word)
{
	return hrs_try_member(walk, hrs_object_at(walk, address), 0, word);
}

static __always_inline u64 hrs_peek(struct hrs_walker *walk, u64 address)
{
	return hrs_member(walk, hrs_object_at(walk, address), 0);
}

static __always_inline u64 hrs_fold(u64 hash, u64 word)
{
	return hrs_arch_folded_product(hash ^ word, 0x9e3779b97f4a7c15ULL);
}

/* Keeps the first 0 to 7 bytes of a word. */
static __always_inline u64 hrs_first_bytes(u64 word, u32 count)
{
	return word & ((1ULL << 8 * count) - 1);
}

/* One check covers it all, since a text is shorter than the unmapped page that follows the limit. */
static __always_inline u64 hrs_hash_text(struct hrs_walker *walk, u64 hash, struct hrs_span text)
{
	const u64 __user *at = hrs_object_at(walk, text.address).start, *end = at + text.size / 8;
	u64 word = 0;

	BUILD_BUG_ON(HRS_MAX_TEXT_BYTES + sizeof(u64) > PAGE_SIZE);
	for (; at != end; at++) {
		if (unlikely(!hrs_memory_read(walk, &word, at)))
			goto fault;
		hash = hrs_fold(hash, word);
	}
	if (text.size % 8 && unlikely(!hrs_memory_read(walk, &word, at)))
		goto fault;
	return hrs_fold(hash + text.size, hrs_first_bytes(word, text.size % 8));
fault:
	walk->faults++;
	walk->failed = true;
	return 0;
}

/* Lines lie apart from their code and may be absent, which must not cost the frame its name. */
static __always_inline u64 hrs_hash_lines(struct hrs_walker *walk, u64 hash, struct hrs_span lines)
{
	u64 first = 0;

	if (lines.size >= sizeof(first) && !hrs_try_peek(walk, lines.address, &first))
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

/* The caller has checked for room. Bytes that cannot be read are left off. */
static __always_inline void hrs_put_span(struct hrs_walker *walk, struct hrs_span span)
{
	struct hrs_bytes *bytes = walk->next;
	u64 *to = (u64 *)bytes->bytes, word;
	u32 done;

	for (done = 0; done < span.size && hrs_try_peek(walk, span.address + done, &word);
	     done += 8)
		*to++ = span.size - done < 8 ? hrs_first_bytes(word, span.size - done) : word;
	bytes->size = done < span.size ? done : span.size;
	bytes->width = span.width;
	walk->next = to;
}

static __always_inline void hrs_put_thread_name(struct hrs_walker *walk, struct hrs_span name)
{
	if (walk->failed || !name.size || hrs_room_for(name) > walk->end - walk->next)
		return;
	walk->section->flags |= HRS_INTERP_NAMED;
	hrs_put_span(walk, name);
}

static __always_inline bool hrs_put_frame(struct hrs_walker *walk, u64 code, s32 position,
					  u32 flags)
{
	struct hrs_interp_frame *frame = walk->next;

	if (unlikely(!walk->frames_left || (void *)(frame + 1) > walk->end))
		return false;
	frame->code = code;
	frame->position = position;
	frame->flags = flags;
	walk->last = frame;
	walk->next = frame + 1;
	walk->frames_left--;
	return true;
}

static __always_inline u64 *hrs_seen_set(const struct hrs_walker *walk, u64 code)
{
	return &walk->seen[code % (HRS_SEEN_CODES / 2) * 2];
}

static __always_inline bool hrs_code_is_new(const struct hrs_walker *walk, u64 code)
{
	const u64 *set = hrs_seen_set(walk, code);

	return set[0] != code + walk->epoch && set[1] != code + walk->epoch;
}

static __always_inline void hrs_remember_code(const struct hrs_walker *walk, u64 code)
{
	u64 *set = hrs_seen_set(walk, code);

	set[1] = set[0];
	set[0] = code + walk->epoch;
}

/* The place after a frame that has been put, and after its definition. */
static inline const struct hrs_interp_frame *hrs_frame_after(const struct hrs_interp_frame *frame)
{
	const void *at = frame + 1;

	if (!(frame->flags & HRS_FRAME_DEFINES))
		return at;
	at += sizeof(struct hrs_code);
	for (int part = 0; part < HRS_CODE_PARTS; part++)
		at += sizeof(struct hrs_bytes) + round_up(((const struct hrs_bytes *)at)->size, 8);
	return at;
}

/* Defines the code of the frame that was just put. Without room, a later sample does. */
static __always_inline void hrs_define_code(struct hrs_walker *walk,
					    const struct hrs_code_parts *parts)
{
	/* The loops use pointers, since UBSAN would check an index with a call. */
	const struct hrs_span *part, *end = parts->part + HRS_CODE_PARTS;
	struct hrs_code *code = walk->next;
	u32 size = sizeof(*code);

	for (part = parts->part; part < end; part++)
		size += hrs_room_for(*part);
	if (size > walk->end - walk->next)
		return;
	*code = parts->code;
	walk->next = code + 1;
	for (part = parts->part; part < end; part++)
		hrs_put_span(walk, *part);
	walk->last->flags |= HRS_FRAME_DEFINES;
	walk->section->flags |= HRS_INTERP_DEFINES;
	if (walk->will_commit)
		hrs_remember_code(walk, walk->last->code);
}

/* Fills in the section, whose flags are set already. The walker's limits and keys must be set too. */
static inline void hrs_run_walker(struct hrs_walker *walk, const struct hrs_runtime *runtime,
				  const struct hrs_description *description)
{
	struct hrs_interp_stack *section = walk->section;

	walk->next = section + 1;
	walk->frames_left = walk->max_depth;
	section->cookie[0] = description->cookie[0];
	section->cookie[1] = description->cookie[1];
	section->outcome = runtime->walk(description, walk);
	section->nr_written = hrs_walker_depth(walk);
	section->nr_frames = section->nr_frames ?: section->nr_written;
	section->size = walk->next - (void *)section;
}

#endif
