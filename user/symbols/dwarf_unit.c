// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf_unit.h"

#include <dwarf.h>

#define MAX_NESTING 512
/* Entries may share one long list of ranges, which would otherwise multiply without bound. */
#define MAX_RANGES (4 << 20)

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

enum interest {
	SKIP,
	LOOK_INSIDE,
	KEEP,
	KEEP_WITH_CODE,
};

static enum interest interest_in(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
		return KEEP_WITH_CODE;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return KEEP;
	case DW_TAG_enumeration_type: /* Rust's have methods */
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return LOOK_INSIDE;
	default:
		return SKIP;
	}
}

struct level {
	Dwarf_Die entry;
	u32 parent;
	bool is_discarded;
};

/* Returns whether to look at its children, and if so, fills in their level. */
static bool visit(struct dwarf_unit *unit, struct level *level, struct level *below)
{
	int tag = dwarf_tag(&level->entry);
	enum interest interest = interest_in(tag);

	if (interest == SKIP)
		return false;
	below->parent = level->parent;
	below->is_discarded = level->is_discarded;
	if (interest >= KEEP) {
		array_push(&unit->scopes, (struct scope){ level->entry.addr, level->parent, tag });
		below->parent = unit->scopes.count;
	}
	if (interest == KEEP_WITH_CODE && (tag == DW_TAG_subprogram || !level->is_discarded)) {
		size_t before = unit->code.count;

		dwarf_add_ranges(&level->entry, unit->scopes.count - 1, &unit->code);
		/* Calls inlined into a discarded function keep their offsets from address 0. */
		if (tag == DW_TAG_subprogram)
			below->is_discarded = unit->code.count == before;
	}
	return !dwarf_child(&level->entry, &below->entry);
}

/* Moves to the next sibling of the entry, or else of its nearest ancestor that has one. */
static bool advance(struct level *levels, size_t *depth)
{
	for (;;) {
		Dwarf_Die *entry = &levels[*depth].entry, next = { 0 };
		int result = dwarf_siblingof(entry, &next);

		if (!result && next.addr > entry->addr) {
			*entry = next;
			return true;
		}
		if (result <= 0 || !*depth)
			return false;
		--*depth;
	}
}

struct dwarf_unit *dwarf_unit_create(Dwarf_Die *root)
{
	struct dwarf_unit *unit = xcalloc(1, sizeof(*unit));
	struct level levels[MAX_NESTING + 1];
	const void *furthest = root->addr;
	size_t depth = 0;

	unit->root = *root;
	levels[0] = (struct level){ 0 };
	/* A damaged sibling pointer could lead back over entries that were seen. */
	for (bool more = !dwarf_child(root, &levels[0].entry);
	     more && levels[depth].entry.addr > furthest;) {
		furthest = levels[depth].entry.addr;
		if (visit(unit, &levels[depth], &levels[depth + 1]) && depth + 1 < MAX_NESTING)
			depth++;
		else
			more = advance(levels, &depth);
	}
	ranges_index(&unit->code);
	return unit;
}

void dwarf_unit_destroy(struct dwarf_unit *unit)
{
	array_free(&unit->scopes);
	array_free(&unit->code);
	free(unit);
}

const struct scope *dwarf_unit_code_at(const struct dwarf_unit *unit, u64 address)
{
	const struct range *range = ranges_find(&unit->code, address);
	u32 innermost = range ? range->value : 0;

	if (!range)
		return NULL;
	/* A compiler may cut a caller's range finer than that of a call inside it. */
	for (int steps = 0; range && steps < MAX_NESTING; steps++) {
		innermost = max_u64(innermost, range->value);
		range = ranges_find_outer(&unit->code, range, address);
	}
	return &unit->scopes.items[innermost];
}

static int by_entry(const void *key, const void *scope)
{
	return compare_u64((uintptr_t)key, (uintptr_t)((const struct scope *)scope)->entry);
}

const struct scope *dwarf_unit_scope_of(const struct dwarf_unit *unit, const Dwarf_Die *entry)
{
	if (!unit->scopes.count)
		return NULL;
	return bsearch(entry->addr, unit->scopes.items, unit->scopes.count, sizeof(struct scope),
		       by_entry);
}

const struct scope *dwarf_unit_parent(const struct dwarf_unit *unit, const struct scope *scope)
{
	return scope->parent ? &unit->scopes.items[scope->parent - 1] : NULL;
}

Dwarf_Die dwarf_unit_entry(const struct dwarf_unit *unit, const struct scope *scope)
{
	return (Dwarf_Die){ .addr = scope->entry, .cu = unit->root.cu };
}
