/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_INTERP_H
#define HRS_INTERP_H

#include "fast_paths.h"
#include "runtimes/code_cache.h"

#ifdef hrs_memory_peek
#define HRS_MAX_FAULTS 0
#else
/* An absent page is slow to find out about, and absent lines do not end the stack by themselves. */
#define HRS_MAX_FAULTS 32
#endif
/* The search for the current thread gives up after this many. */
#define HRS_MAX_THREADS 4096

/*
 * Work is counted in instructions, as the benchmark row deep_stacks measures them. A clock would
 * cut other stacks on a slow or busy machine.
 */
#define HRS_ANY_WORK (1 << 30)
#define HRS_WORK_OF_A_REPEAT 60 /* outside a run, and beyond a step */
#define HRS_WORK_OF_A_TEXT_WORD 10
#define HRS_BYTES_A_UNIT_OF_WORK 6
/* Frames are paid for in advance, up to this many at a time. */
#define HRS_FRAMES_A_RUN 64

/*
 * One walk of an interpreter's stack. Neither the description nor the target is trusted: every
 * address is range-checked before it is read, and every loop has a fixed bound.
 */
struct hrs_walker {
	struct hrs_interp_stack *section;
	void *next, *end;
	void *stop; /* no frame may begin here or later */
	struct hrs_interp_frame *last;
	u32 max_depth, faults;
	s32 work; /* that is left */
	/* If set, it is called when that is spent, with the memory closed. It may abandon the walk. */
	void (*refill)(struct hrs_walker *walk);
	u64 limit, thread_pointer, sp;
	u64 loop_register; /* the one in which a loop may keep its place, or 0 */
	u64 seed, now;
	u64 salt; /* of this walk's tags */
	u64 process; /* differs between any two runs of a program, and between forks */
	struct hrs_code_cache *codes;
	struct hrs_met_code *met; /* of that cache */
	/* Codes that this CPU has never defined lie below the first, and the others from the second on. */
	struct hrs_pending_code *end_of_new, *first_stale, *next_pending;
	void *memory; /* for hrs_memory_read() */
	bool will_commit;
	bool failed; /* a read has failed, or a check of what was read */
	bool left_new_codes; /* some that were never defined are still not */
	bool ran_short; /* it left something undone for lack of work */
	bool is_abandoned;
};

struct hrs_span {
	u64 address;
	u32 size, width;
};

/* Each language defines one, as HRS_RUNTIME(language). */
struct hrs_runtime {
	bool (*is_valid)(const void *layout);
	enum hrs_interp_outcome (*walk)(const struct hrs_description *description,
					struct hrs_walker *walk);
	/* The most that its compiled code pushes, if that is only saved registers; or 0. */
	u32 jit_frame_bytes;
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

/* Until all frames have been put. */
static __always_inline u32 hrs_walker_depth(const struct hrs_walker *walk)
{
	return (struct hrs_interp_frame *)walk->next -
	       (struct hrs_interp_frame *)(walk->section + 1);
}

enum hrs_put {
	HRS_PUT_NOTHING, /* the frame is damaged, or past a limit */
	HRS_PUT_OTHER,
	HRS_PUT_REPEAT, /* its function had been met, and it is the last thing in the section */
};

static __always_inline void hrs_charge(struct hrs_walker *walk, s32 work)
{
	walk->work -= work;
}

/* Returns whether any work is left. If none is, the caller must write nothing more. */
static __always_inline bool hrs_spend(struct hrs_walker *walk, s32 work)
{
	hrs_charge(walk, work);
	if (likely(walk->work > 0))
		return true;
	if (walk->refill) {
		hrs_memory_close();
		walk->refill(walk);
		hrs_memory_reopen();
	}
	walk->ran_short |= walk->work <= 0;
	return walk->work > 0;
}

/* For a refill that finds the section and the cache in other hands: the walk touches neither again. */
static inline void hrs_abandon_walk(struct hrs_walker *walk)
{
	walk->is_abandoned = true;
	walk->refill = NULL;
	walk->end = walk->next;
}

/* A checked address: the page that follows it holds none of the kernel's memory. */
struct hrs_object {
	const void __user *start;
};

/* An address beyond the limit becomes the limit, under speculation too. */
static __always_inline struct hrs_object hrs_object_at(const struct hrs_walker *walk, u64 address)
{
	return (struct hrs_object){ (const void __user *)hrs_arch_at_most(address, walk->limit) };
}

static __always_inline bool hrs_try_member(struct hrs_walker *walk, struct hrs_object object,
					   u8 offset, u64 *word)
{
#ifdef hrs_memory_peek
	*word = hrs_memory_peek(walk, object.start + offset);
	return true;
#else
	if (likely(hrs_memory_read(walk, word, object.start + offset)))
		return true;
	if (++walk->faults > HRS_MAX_FAULTS)
		walk->failed = true;
	return false;
#endif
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

/* Fold in one value at a time. One that is added to the hash first can cancel a like change in the word. */
static __always_inline u64 hrs_fold(u64 hash, u64 word)
{
	return hrs_arch_folded_product(hash ^ word, 0x9e3779b97f4a7c15ULL);
}

/* Keeps the first 0 to 7 bytes of a word. */
static __always_inline u64 hrs_first_bytes(u64 word, u32 count)
{
	return word & ((1ULL << 8 * count) - 1);
}

/*
 * One check covers it all, since a text is shorter than the unmapped page that follows the limit.
 * The rest of its last word is padding, which lasts as long as the text.
 */
static __always_inline u64 hrs_hash_text(struct hrs_walker *walk, u64 hash, struct hrs_span text)
{
	u32 words = DIV_ROUND_UP(text.size, 8);
	const u64 __user *at = hrs_object_at(walk, text.address).start, *end = at + words;
	u64 word;

	BUILD_BUG_ON(HRS_MAX_TEXT_BYTES + sizeof(u64) > PAGE_SIZE);
	hrs_charge(walk, words * HRS_WORK_OF_A_TEXT_WORD);
	for (; at != end; at++) {
		if (unlikely(!hrs_memory_read(walk, &word, at)))
			goto fault;
		hash = hrs_fold(hash, word);
	}
	return hash + text.size;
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
	return hrs_fold(hrs_fold(hash, (u64)lines.size << 48 ^ lines.address), first);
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
	const void __user *from = hrs_object_at(walk, span.address).start;
	u64 *to = (u64 *)bytes->bytes, words = DIV_ROUND_UP(span.size, 8), done = 0;

	if (words && span.address < walk->limit - HRS_MAX_LINE_BYTES)
		done = hrs_memory_copy(walk, to, from, words);
	if (unlikely(done < words)) {
		span.size = done * 8;
		walk->failed |= ++walk->faults > HRS_MAX_FAULTS;
	}
	if (span.size % 8)
		to[done - 1] = hrs_first_bytes(to[done - 1], span.size % 8);
	*bytes = (struct hrs_bytes){ span.size, span.width };
	walk->next = to + done;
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

	if (unlikely(walk->next >= walk->stop))
		return false;
	frame->code = code;
	frame->position = position;
	frame->flags = flags;
	walk->last = frame;
	walk->next = frame + 1;
	return true;
}

/*
 * Recursion is what makes a stack deep. So after a frame whose function has been met, a short
 * loop takes any more of the plainest kind, with all of its state in registers.
 */
struct hrs_run {
	struct hrs_interp_frame *next, *stop;
};

static __always_inline struct hrs_run hrs_begin_run(const struct hrs_walker *walk, u32 most)
{
	void *stop = walk->next + most * sizeof(*walk->last);

	return (struct hrs_run){ walk->next, stop < walk->stop ? stop : walk->stop };
}

/* Returns how many frames it has put. A frame must have come just before it. */
static __always_inline u32 hrs_end_run(struct hrs_walker *walk, struct hrs_run run)
{
	u32 count = run.next - (struct hrs_interp_frame *)walk->next;

	walk->last = run.next - 1;
	walk->next = run.next;
	return count;
}

/* The entry for an address, or for any other word that stands for a function during one walk. */
static __always_inline struct hrs_met_code *hrs_met_slot(const struct hrs_walker *walk, u64 word)
{
	return walk->met + ((u32)word * GOLDEN_RATIO_32 >> (32 - HRS_MET_BITS));
}

/* A tag that is left from an earlier walk has another salt. */
static __always_inline u64 hrs_met_tag(const struct hrs_walker *walk, u64 word)
{
	return word ^ walk->salt;
}

static __always_inline enum hrs_put
hrs_put_repeat(struct hrs_walker *walk, const struct hrs_met_code *met, s32 position, u32 flags)
{
	hrs_charge(walk, HRS_WORK_OF_A_REPEAT);
	return hrs_put_frame(walk, met->key, position, flags) ? HRS_PUT_REPEAT : HRS_PUT_NOTHING;
}

/* Fills in the section, whose flags are set already. The walker's limits and keys must be set too. */
static inline void hrs_run_walker(struct hrs_walker *walk, const struct hrs_runtime *runtime,
				  const struct hrs_description *description)
{
	struct hrs_interp_stack *section = walk->section;
	long room = (walk->end - (void *)(section + 1)) / (long)sizeof(*walk->last);
	enum hrs_interp_outcome outcome;

	walk->last = NULL;
	walk->faults = 0;
	walk->failed = walk->left_new_codes = walk->ran_short = false;
	walk->next = section + 1;
	walk->stop = (struct hrs_interp_frame *)walk->next +
		     (room < walk->max_depth ? room : walk->max_depth);
	walk->end_of_new = walk->codes->pending;
	walk->next_pending = walk->codes->pending;
	walk->first_stale = walk->codes->pending + HRS_MAX_PENDING_CODES;
	walk->met = walk->codes->met;
	walk->salt = hrs_fold(hrs_fold(walk->seed, 0), ++walk->codes->walks);
	section->cookie[0] = description->cookie[0];
	section->cookie[1] = description->cookie[1];
	outcome = runtime->walk(description, walk);
	if (unlikely(walk->is_abandoned))
		return;
	section->outcome = outcome;
	section->nr_written =
		walk->last ? walk->last + 1 - (struct hrs_interp_frame *)(section + 1) : 0;
	section->nr_frames = section->nr_frames ?: section->nr_written;
	section->size = walk->next - (void *)section;
}

#endif
