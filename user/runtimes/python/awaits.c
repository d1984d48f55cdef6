// SPDX-License-Identifier: GPL-2.0-or-later
/* A suspended coroutine holds its frame, and has what it awaits on top of that frame's stack. */
#include "runtimes/python/awaits.h"

#include "recording/types.h"

/* References on an interpreter's stack carry flags. With both set, it is a number. */
#define REFERENCE_FLAGS 3ULL
#define MAX_STACK_BYTES (1U << 20)
#define MAX_LINE_BYTES (256U << 10)
#define COPIES_ENTRIES 8
#define INSTRUCTION_SIZE 2
#define FIRST_RESUME_AFTER_AWAIT 2 /* RESUME's argument */
#define YIELD_OF_AWAIT 1 /* YIELD_VALUE's, from 3.13 on */
#define MAX_WRAPPERS 4 /* in a row */

/* One coroutine or generator of a chain. */
struct link {
	u64 address, code, instruction, awaited;
	u32 copy; /* of the instructions, in a free-threaded build */
	s32 state;
	u32 chain, depth;
};

struct known_code {
	struct code code; /* its name is NULL if it could not be read */
	u64 size, copies;
};

struct follower {
	struct heap *heap;
	const struct runtime *runtime;
	struct chain *chains;
	struct arena *arena;
	ARRAY(struct link) links;
	struct map codes; /* only for one call, since a code's address may be used again */
	struct head heads[TASKS_AT_ONCE];
	u32 owners[TASKS_AT_ONCE]; /* the chain of each head */
	u8 wrappers[TASKS_AT_ONCE]; /* by chain */
};

static bool is_suspended(const struct await_layout *at, s32 state)
{
	return state >= at->suspended && state < at->executing;
}

/* By its code. A generator's yield may be of either kind, and a coroutine's is always an await. */
static bool is_awaiting(struct heap *heap, enum type_kind kind, const struct link *link)
{
	bool is_past_yield = heap->awaits->has_await_state;
	u64 at = is_past_yield ? link->instruction - INSTRUCTION_SIZE :
				 link->instruction + INSTRUCTION_SIZE;
	u8 instruction[INSTRUCTION_SIZE];

	return kind == TYPE_COROUTINE ||
	       (memory_read(heap->memory, at, instruction, sizeof(instruction)) &&
		instruction[1] >= (is_past_yield ? YIELD_OF_AWAIT : FIRST_RESUME_AFTER_AWAIT));
}

/* From 3.15 on, an index or nothing lies on top of it. 0 if the stack makes no sense. */
static u64 top_of_stack(struct heap *heap, const struct head *head)
{
	const struct await_layout *at = heap->awaits;
	u64 bottom = at->generator_frame + heap->layout->frame_locals;
	u64 top = head_word(heap, head, at->generator_frame + at->frame_stack), word = 0;

	top = at->stack_is_pointer ? top - head->address : bottom + (u32)top * sizeof(u64);
	for (u32 i = 0; i < 2 && !word && top > bottom && top < MAX_STACK_BYTES; i++) {
		top -= sizeof(u64);
		word = head_word(heap, head, top);
		word = (word & REFERENCE_FLAGS) == REFERENCE_FLAGS ? 0 : word & ~REFERENCE_FLAGS;
	}
	return word;
}

/* False if its state belies its code, or it awaits something that cannot be found. */
static bool read_link(struct heap *heap, const struct head *head, enum type_kind kind,
		      struct link *link)
{
	const struct hrs_python_layout *layout = heap->layout;
	u32 frame = heap->awaits->generator_frame;
	u32 state = (u8)head_word(heap, head, heap->awaits->generator_state);
	bool awaits;

	link->address = head->address;
	link->state = (s32)state - (s32)(state & 0x80) * 2;
	link->code = head_word(heap, head, frame + layout->frame_code) & ~REFERENCE_FLAGS;
	link->instruction = head_word(heap, head, frame + layout->frame_instruction);
	link->copy = layout->frame_index ? head_word(heap, head, frame + layout->frame_index) : 0;
	link->awaited = 0;
	if (!is_suspended(heap->awaits, link->state))
		return true;
	awaits = is_awaiting(heap, kind, link);
	if (heap->awaits->has_await_state && awaits != (link->state != heap->awaits->suspended))
		return false;
	if (!awaits)
		return true;
	link->awaited = top_of_stack(heap, head);
	return link->awaited;
}

static enum chain_outcome outcome_of(const struct await_layout *at, const struct link *link)
{
	if (is_suspended(at, link->state))
		return CHAIN_SUSPENDED;
	if (link->depth)
		return CHAIN_TORN;
	if (link->state == at->created)
		return CHAIN_UNSTARTED;
	return link->state == at->executing ? CHAIN_RUNNING : CHAIN_ENDED;
}

/* A task may run an object that is only like a coroutine, such as Cython makes. */
static void name_by_type(struct follower *follower, struct chain *chain, const struct type *type)
{
	struct task_frame *frame = arena_alloc(follower->arena, sizeof(*frame));

	*frame = (struct task_frame){ arena_string(follower->arena, type->name),
				      .file = C_METHOD_SOURCE };
	chain->frames = frame;
	chain->nr_frames = 1;
}

/* Returns the next object of the chain, or 0. */
static u64 step(struct follower *follower, const struct head *head, u32 number, u32 max_depth)
{
	struct chain *chain = &follower->chains[number];
	struct link link = { .chain = number, .depth = chain->nr_frames };
	struct heap *heap = follower->heap;
	const struct type *type = head_type(heap, head);
	u64 wrapped;

	if (type->kind == TYPE_WRAPPER) {
		wrapped = head_word(heap, head, heap_first_member(heap));
		if (wrapped && ++follower->wrappers[number] <= MAX_WRAPPERS)
			return wrapped;
		chain->outcome = CHAIN_TORN;
		return 0;
	}
	follower->wrappers[number] = 0;
	if (type->kind != TYPE_COROUTINE && type->kind != TYPE_GENERATOR) {
		chain->outcome = type->kind == TYPE_OTHER ? CHAIN_SUSPENDED : CHAIN_TORN;
		if (type->kind == TYPE_OTHER && !chain->nr_frames)
			name_by_type(follower, chain, type);
		return 0;
	}
	chain->outcome = read_link(heap, head, type->kind, &link) ?
				 outcome_of(heap->awaits, &link) :
				 CHAIN_TORN;
	/* Beyond the limit it is a circle, or no use. */
	if (chain->nr_frames == HIGHEST_MAX_DEPTH)
		chain->outcome = CHAIN_TORN;
	if (chain->outcome < CHAIN_UNSTARTED)
		return 0;
	array_push(&follower->links, link);
	chain->is_too_deep = ++chain->nr_frames > max_depth;
	return link.awaited;
}

static void find_links(struct follower *follower, size_t count, u32 max_depth)
{
	size_t active = 0;

	for (size_t i = 0; i < count; i++) {
		follower->chains[i].outcome = CHAIN_ENDED;
		follower->heads[active].address = follower->chains[i].first;
		follower->owners[active] = i;
		active += !!follower->chains[i].first;
	}
	while (active) {
		size_t going_on = 0;

		heap_read_heads(follower->heap, follower->heads, active);
		for (size_t i = 0; i < active; i++) {
			u64 next =
				step(follower, &follower->heads[i], follower->owners[i], max_depth);

			follower->heads[going_on].address = next;
			follower->owners[going_on] = follower->owners[i];
			going_on += !!next;
		}
		active = going_on;
	}
}

static void read_code(struct heap *heap, u64 address, struct known_code *known, struct arena *arena)
{
	const struct hrs_python_layout *layout = heap->layout;
	struct head code = { .address = address }, parts[3];
	struct head *name = &parts[0], *file = &parts[1], *lines = &parts[2];
	u64 size;

	*known = (struct known_code){ 0 };
	heap_read_heads(heap, &code, 1);
	if (head_type(heap, &code)->kind != TYPE_CODE)
		return;
	name->address = head_word(heap, &code, layout->code_name);
	file->address = head_word(heap, &code, layout->code_file);
	lines->address = head_word(heap, &code, layout->code_lines);
	heap_read_heads(heap, parts, ARRAY_SIZE(parts));
	size = min_u64(head_word(heap, lines, layout->bytes_size), MAX_LINE_BYTES);
	known->size = head_word(heap, &code, layout->bytes_size) * INSTRUCTION_SIZE;
	known->copies = layout->code_copies ? head_word(heap, &code, layout->code_copies) : 0;
	known->code.first_line = (s32)head_word(heap, &code, layout->code_first_line);
	known->code.file = (char *)head_text(heap, file, arena);
	if (!known->code.file || !*known->code.file || head_type(heap, lines)->kind != TYPE_BYTES)
		return;
	known->code.lines = arena_alloc(arena, size);
	known->code.lines_size = size;
	if (head_bytes(heap, lines, layout->bytes_data, known->code.lines, size))
		known->code.name = (char *)head_text(heap, name, arena);
}

static bool name_link(struct follower *follower, const struct link *link, struct task_frame *frame)
{
	struct known_code *known = map_get_pointer(&follower->codes, link->code);
	struct heap *heap = follower->heap;
	u64 start = link->code + heap->layout->code_instructions;

	if (!known) {
		known = arena_alloc(follower->arena, sizeof(*known));
		read_code(heap, link->code, known, follower->arena);
		map_set_pointer(&follower->codes, link->code, known);
	}
	if (link->copy)
		start = memory_word(heap->memory,
				    known->copies + COPIES_ENTRIES + link->copy * sizeof(u64));
	/* That the instruction is one of this code's vouches for both. */
	if (!known->code.name || !*known->code.name || link->instruction - start >= known->size)
		return false;
	*frame = (struct task_frame){ known->code.name, known->code.file, known->code.first_line,
				      follower->runtime->language->line_at(
					      follower->runtime, &known->code,
					      link->instruction - start) };
	return true;
}

static void name_links(struct follower *follower)
{
	array_for_each(link, &follower->links) {
		struct chain *chain = &follower->chains[link->chain];
		struct task_frame *frames = (struct task_frame *)chain->frames;

		if (chain->outcome < CHAIN_UNSTARTED)
			continue;
		if (!frames)
			chain->frames = frames =
				arena_alloc(follower->arena, chain->nr_frames * sizeof(*frames));
		if (!name_link(follower, link, &frames[chain->nr_frames - 1 - link->depth]))
			chain->outcome = CHAIN_TORN;
	}
}

/* A chain counts only if all of it is still as it was, now that its names have been read. */
static void check_links(struct follower *follower)
{
	for (size_t done = 0, some; done < follower->links.count; done += some) {
		const struct link *links = follower->links.items + done;

		some = min_u64(follower->links.count - done, TASKS_AT_ONCE);
		for (size_t i = 0; i < some; i++)
			follower->heads[i].address = links[i].address;
		heap_read_heads(follower->heap, follower->heads, some);
		for (size_t i = 0; i < some; i++) {
			const struct head *head = &follower->heads[i];
			struct link now;

			if (!read_link(follower->heap, head, head_type(follower->heap, head)->kind,
				       &now) ||
			    now.state != links[i].state || now.code != links[i].code ||
			    now.instruction != links[i].instruction ||
			    now.awaited != links[i].awaited)
				follower->chains[links[i].chain].outcome = CHAIN_TORN;
		}
	}
}

void awaits_follow(struct heap *heap, const struct runtime *runtime, struct chain *chains,
		   size_t count, u32 max_depth, struct arena *arena)
{
	struct follower *follower = xmalloc(sizeof(*follower));

	memset(follower, 0, offsetof(struct follower, heads));
	memset(follower->wrappers, 0, sizeof(follower->wrappers));
	follower->heap = heap;
	follower->runtime = runtime;
	follower->chains = chains;
	follower->arena = arena;
	find_links(follower, count, max_depth);
	name_links(follower);
	check_links(follower);
	for (size_t i = 0; i < count; i++)
		chains[i].nr_frames = min_u64(chains[i].nr_frames, max_depth);
	array_free(&follower->links);
	map_free(&follower->codes);
	free(follower);
}
