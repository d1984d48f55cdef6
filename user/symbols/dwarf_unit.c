// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf_unit.h"

#include <dwarf.h>

#define MAX_NESTING 512

enum kind {
	OTHER = 0,
	NAMESPACE = 1 << 0,
	TYPE = 1 << 1,
	FUNCTION = 1 << 2,
	BLOCK = 1 << 3,
	INLINED_CALL = 1 << 4,
};

struct scope {
	void *entry; /* its place in .debug_info */
	u32 parent; /* a position plus 1; 0 at the top */
};

struct scope_index {
	ARRAY(struct scope) scopes; /* those that have code, in the file's order */
	struct ranges code; /* their values are positions of scopes */
};

struct entries {
	void **items;
	size_t count, capacity;
};

void dwarf_add_ranges(Dwarf_Die *entry, u32 value, struct ranges *ranges)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; ranges->count < MAX_RANGES &&
			       (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		if (start > 1 && start < end)
			array_push(ranges,
				   (struct range){ .start = start, .end = end, .value = value });
	}
}

static enum kind kind_of(Dwarf_Die *entry)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return NAMESPACE;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type: /* Rust's have methods */
		return TYPE;
	case DW_TAG_subprogram:
		return FUNCTION;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return BLOCK;
	case DW_TAG_inlined_subroutine:
		return INLINED_CALL;
	default:
		return OTHER;
	}
}

/* A damaged sibling pointer could lead backwards. */
static bool go_to_sibling(Dwarf_Die *entry)
{
	const void *before = entry->addr;

	return !dwarf_siblingof(entry, entry) && entry->addr > before;
}

struct level {
	Dwarf_Die entry;
	u32 parent;
};

/* Returns the position, plus 1, of the scope that the entry's children are in. */
static u32 add_scope(struct scope_index *index, struct level *level)
{
	size_t before = index->code.count;

	if (dwarf_hasattr(&level->entry, DW_AT_low_pc) ||
	    dwarf_hasattr(&level->entry, DW_AT_ranges))
		dwarf_add_ranges(&level->entry, index->scopes.count, &index->code);
	if (index->code.count == before)
		return level->parent;
	array_push(&index->scopes, (struct scope){ level->entry.addr, level->parent });
	return index->scopes.count;
}

/* Indexes the entries of one kind below a root, looking inside those of some kinds. */
static struct scope_index *make_index(struct dwarf_unit *unit, Dwarf_Die *root, enum kind wanted,
				      unsigned int entered)
{
	struct scope_index *index = xcalloc(1, sizeof(*index));
	struct level levels[MAX_NESTING + 1];
	const void *furthest = root->addr;
	size_t depth = !dwarf_child(root, &levels[0].entry);

	levels[0].parent = 0;
	while (depth && levels[depth - 1].entry.addr > furthest) {
		struct level *level = &levels[depth - 1];
		enum kind kind = kind_of(&level->entry);

		furthest = level->entry.addr;
		levels[depth].parent = kind == wanted ? add_scope(index, level) : level->parent;
		if ((kind & entered) && depth < MAX_NESTING &&
		    !dwarf_child(&level->entry, &levels[depth].entry))
			depth++;
		else
			while (depth && !go_to_sibling(&levels[depth - 1].entry))
				depth--;
	}
	ranges_index(&index->code);
	unit->memory += sizeof(*index) + index->scopes.capacity * sizeof(struct scope) +
			index->code.capacity * sizeof(struct range);
	return index;
}

static void free_index(struct scope_index *index)
{
	if (!index)
		return;
	array_free(&index->scopes);
	array_free(&index->code);
	free(index);
}

void dwarf_unit_deinit(struct dwarf_unit *unit)
{
	free_index(unit->outline);
	free_index(unit->whole);
	map_for_each(slot, &unit->bodies)
		free_index(slot->pointer);
	map_for_each(slot, &unit->children) {
		array_free((struct entries *)slot->pointer);
		free(slot->pointer);
	}
	map_free(&unit->bodies);
	map_free(&unit->children);
}

static const struct scope *innermost_at(const struct scope_index *index, u64 address)
{
	const struct range *range = ranges_find(&index->code, address);
	u32 innermost = 0;

	if (!range)
		return NULL;
	/* A compiler may cut a caller's range finer than that of a call inside it. */
	for (int steps = 0; range && steps < MAX_NESTING; steps++) {
		innermost = max_u64(innermost, range->value);
		range = ranges_find_outer(&index->code, range, address);
	}
	return &index->scopes.items[innermost];
}

static Dwarf_Die entry_at(const struct dwarf_unit *unit, void *place)
{
	return (Dwarf_Die){ .addr = place, .cu = unit->root.cu };
}

static const struct scope *function_at(struct dwarf_unit *unit, u64 address)
{
	if (!unit->outline)
		unit->outline = make_index(unit, &unit->root, FUNCTION, NAMESPACE);

	const struct scope *function = innermost_at(unit->outline, address);

	if (function)
		return function;
	/* GCC puts a lambda's code inside its type, inside the function around it. */
	if (!unit->whole)
		unit->whole = make_index(unit, &unit->root, FUNCTION,
					 NAMESPACE | TYPE | FUNCTION | BLOCK);
	return innermost_at(unit->whole, address);
}

size_t dwarf_unit_calls_at(struct dwarf_unit *unit, u64 address, Dwarf_Die *calls, size_t room)
{
	const struct scope *function = function_at(unit, address);
	size_t count = 0;

	if (!function)
		return 0;

	Dwarf_Die entry = entry_at(unit, function->entry);
	struct scope_index *body = map_get_pointer(&unit->bodies, (uintptr_t)entry.addr);

	if (!body) {
		body = make_index(unit, &entry, INLINED_CALL, BLOCK | INLINED_CALL);
		map_set_pointer(&unit->bodies, (uintptr_t)entry.addr, body);
	}
	for (const struct scope *call = innermost_at(body, address); call && count + 1 < room;
	     call = call->parent ? &body->scopes.items[call->parent - 1] : NULL)
		calls[count++] = entry_at(unit, call->entry);
	calls[count++] = entry;
	return count;
}

static const struct entries *children_of(struct dwarf_unit *unit, Dwarf_Die *parent)
{
	struct entries *children = map_get_pointer(&unit->children, (uintptr_t)parent->addr);
	Dwarf_Die child;

	if (children)
		return children;
	children = xcalloc(1, sizeof(*children));
	for (bool more = !dwarf_child(parent, &child); more; more = go_to_sibling(&child)) {
		if (kind_of(&child) != OTHER)
			array_push(children, child.addr);
	}
	map_set_pointer(&unit->children, (uintptr_t)parent->addr, children);
	unit->memory += sizeof(*children) + children->capacity * sizeof(void *);
	return children;
}

/* The last one that starts at or before a place, or NULL. */
static void *child_around(const struct entries *children, const void *place)
{
	size_t after = 0;

	for (size_t end = children->count; after < end;) {
		size_t middle = after + (end - after) / 2;

		if (children->items[middle] <= place)
			after = middle + 1;
		else
			end = middle;
	}
	return after ? children->items[after - 1] : NULL;
}

bool dwarf_unit_go_out(struct dwarf_unit *unit, Dwarf_Die *entry)
{
	Dwarf_Die here = unit->root, around = { 0 };

	for (int depth = 0; depth < MAX_NESTING; depth++) {
		void *child = child_around(children_of(unit, &here), entry->addr);

		if (!child)
			break;
		if (child == entry->addr) {
			*entry = around.addr ? around : *entry;
			return around.addr;
		}
		here = entry_at(unit, child);
		if (kind_of(&here) != BLOCK)
			around = here;
	}
	return false;
}
