// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/known_frames.h"

#define KNOWN_FRAME_BITS 12
#define ODD_FACTOR 0x5bd1e995
#define LINK_BYTES 16 /* the caller's bp and the return address */

/* A frame that has words has two entries: one that tells where they are, and one for their values. */
struct known_frame {
	u64 key;
	u64 simple; /* the frame that it adds, if that is all that its recipe does; or 0 */
	struct vm_location *location; /* holds a single one for the recipe */
	struct frame_recipe recipe;
};

/* The copy's first run, in which sp lies. */
struct window {
	uintptr_t to_copy; /* what turns an address into a pointer */
	u64 last_link;
};

static struct known_frame *slot_for(struct known_frame *frames, u64 key)
{
	return frames + ((u32)key * 0x9e3779b1U >> (32 - KNOWN_FRAME_BITS));
}

static bool open_window(const struct vm_walk *walk, struct window *window)
{
	const struct stack_run *run = walk->state->copy->runs;

	if (walk->sp - run->address >= walk->state->first_run_reach || run->size < LINK_BYTES)
		return false;
	*window = (struct window){ (uintptr_t)run->bytes - run->address,
				   run->address + run->size - LINK_BYTES };
	return true;
}

static bool is_in_window(struct window window, u64 sp, u64 address)
{
	return likely(address >= sp) && likely(address <= window.last_link);
}

static u64 word_at(struct window window, u64 address)
{
	u64 word;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	memcpy(&word, (const void *)(window.to_copy + address), sizeof(word));
	return word;
}

/* False if one of them is not in the frame. */
static __always_inline bool add_words(struct window window, u64 sp, u64 bp, const s16 offsets[2],
				      u64 *key)
{
	u64 first = bp + offsets[0], second = bp + offsets[1];

	if (!is_in_window(window, sp, first) || !is_in_window(window, sp, second))
		return false;
	*key = hash_u64((*key ^ word_at(window, first)) * ODD_FACTOR + word_at(window, second) +
			offsets[1]);
	return true;
}

/* Returns the caller's sp, or 0 if the frame is left to the runtime's own step. */
static u64 find_caller_sp(const struct frame_recipe *recipe, struct window window, u64 sp, u64 link)
{
	u64 slot = link + recipe->caller_sp;

	if (!recipe->caller_sp)
		return link + LINK_BYTES;
	return is_in_window(window, sp, slot) && word_at(window, slot) >= link + LINK_BYTES ?
		       word_at(window, slot) :
		       0;
}

static void clear_ranges(struct unwound *stack, const u64 *from, const u64 *to)
{
	memset(stack->ranges + (from - stack->frames), 0,
	       (to - from) * sizeof(struct code_range *));
}

void known_frames_follow(struct vm_walk *walk)
{
	struct known_frame *frames = walk->vm->store.known_frames;
	u64 salt = walk->salt, pc = walk->pc, sp = walk->sp, bp = walk->bp;
	struct unwound *stack = walk->stack;
	u64 *added = stack->frames + stack->depth, *end = stack->frames + stack->max_depth;
	u64 *ranged = added; /* the frames before this one have their ranges */
	struct window window;

	if (!salt || walk->is_exact || !frames || !open_window(walk, &window))
		return;
	while (likely(added != end)) {
		u64 key = pc + salt, link = bp;
		const struct known_frame *frame = slot_for(frames, key);

		if (unlikely(frame->key != key))
			break;
		if (unlikely(frame->recipe.words[0]) &&
		    (!add_words(window, sp, bp, frame->recipe.words, &key) ||
		     unlikely((frame = slot_for(frames, key))->key != key)))
			break;
		if (unlikely(frame->recipe.size))
			link = sp + frame->recipe.size - LINK_BYTES;
		if (unlikely(link % 8) || !is_in_window(window, sp, link))
			break;
		if (likely(frame->simple)) {
			*added++ = frame->simple;
			sp = link + LINK_BYTES;
		} else {
			const struct frame_recipe *recipe = &frame->recipe;
			struct vm_location *const *location = recipe->locations.items;
			u64 caller_sp = find_caller_sp(recipe, window, sp, link);

			if (!caller_sp || recipe->locations.count >= end - added)
				break;
			if (recipe->adds_address) {
				clear_ranges(stack, ranged, added);
				stack->ranges[added - stack->frames] = recipe->range;
				*added++ = pc - 1;
				ranged = added;
			}
			for (u32 left = recipe->locations.count; left; left--)
				*added++ = VM_FRAME | (uintptr_t)*location++;
			sp = caller_sp;
		}
		bp = word_at(window, link);
		pc = word_at(window, link + sizeof(u64));
	}
	clear_ranges(stack, ranged, added);
	stack->depth = added - stack->frames;
	walk_move(walk, pc, sp, bp);
}

void known_frames_add(struct vm_walk *walk, const struct vm_object *object,
		      struct frame_recipe recipe)
{
	struct vm_store *store = &walk->vm->store;
	u64 key = walk->pc + walk->salt;
	struct known_frame *frame;
	struct window window;

	if (!walk->salt || walk->is_exact || !open_window(walk, &window) ||
	    (object && object->alive_epoch != walk->moment.epoch) ||
	    (recipe.range && recipe.range->mapping.until_ns != UINT64_MAX))
		return;
	if (!store->known_frames)
		store->known_frames = xcalloc(1 << KNOWN_FRAME_BITS, sizeof(*frame));
	if (recipe.words[0]) {
		recipe.words[1] = recipe.words[1] ?: recipe.words[0];
		*slot_for(store->known_frames, key) = (struct known_frame){ key, .recipe = recipe };
		if (!add_words(window, walk->sp, walk->bp, recipe.words, &key))
			return;
	}
	frame = slot_for(store->known_frames, key);
	*frame = (struct known_frame){ key, .recipe = recipe };
	if (recipe.locations.count != 1)
		return;
	frame->location = recipe.locations.items[0];
	frame->recipe.locations.items = &frame->location;
	if (!recipe.adds_address && !recipe.caller_sp)
		frame->simple = VM_FRAME | (uintptr_t)frame->location;
}
