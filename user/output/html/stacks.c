// SPDX-License-Identifier: GPL-2.0-or-later
/* The page's functions, their lines, and the one call tree that all of its samples point into. */
#include "output/html/page.h"
#include "profile/own_code.h"
#include "profile/path.h"
#include "profile/waits.h"

/* With more names than this, a graph that began with its threads would be all slivers. */
#define MAX_THREAD_NAMES 16

u32 page_symbol_key(struct page *page, const struct symbol *symbol)
{
	char *key = xasprintf("%u %s", symbol->function, symbol->label);
	u32 number = string_table_add(&page->symbol_keys, key);

	free(key);
	return number;
}

static void add_symbols(struct page *page, struct page_side *side)
{
	const struct symbols *symbols = &side->profile->symbols;
	bool *own = own_code_find(side->profile);

	side->symbol_of = xcalloc(symbols->symbols.count, sizeof(u32));
	for (size_t i = 0; i < symbols->symbols.count; i++) {
		const struct symbol *symbol = &symbols->symbols.items[i];

		side->symbol_of[i] = page->comparison ? page_symbol_key(page, symbol) : i;
		if (side->symbol_of[i] == page->symbols.count)
			array_push(&page->symbols,
				   (struct page_symbol){
					   symbol, file_of_symbol(symbols, symbol)->name, own[i] });
	}
	free(own);
}

static u32 frame_of(struct page *page, struct map *known, struct page_frame frame)
{
	u64 key = ((u64)frame.symbol << 32 | frame.line) + hash_u64(frame.source);

	for (u32 found; (found = map_get(known, key)); key++) {
		const struct page_frame *other = &page->frames.items[found - 1];

		if (other->symbol == frame.symbol && other->source == frame.source &&
		    other->line == frame.line)
			return found - 1;
	}
	array_push(&page->frames, frame);
	map_set(known, key, page->frames.count);
	return page->frames.count - 1;
}

static bool has_few_thread_names(const struct profile *profile)
{
	struct map names = { 0 };
	size_t count;

	array_for_each(trace, &profile->traces)
		map_set(&names, trace->thread_site, 1);
	count = names.count;
	map_free(&names);
	return count <= MAX_THREAD_NAMES;
}

int page_build_stacks(struct page *page, struct error *err)
{
	struct map known = { 0 };
	int result = 0;

	string_table_add(&page->sources, "");
	for (struct page_side *side = page->sides; !result && side < page->sides + page->nr_sides;
	     side++) {
		const struct profile *profile = side->profile;
		u32 *frames = xcalloc(profile->symbols.sites.count, sizeof(*frames));

		add_symbols(page, side);
		for (size_t i = 0; i < profile->symbols.sites.count; i++) {
			const struct site *site = &profile->symbols.sites.items[i];

			frames[i] = frame_of(
				page, &known,
				(struct page_frame){ side->symbol_of[site->symbol],
						     string_table_add(&page->sources, site->source),
						     site->line, site->first_line });
		}
		side->stack_of_trace = xcalloc(profile->traces.count, sizeof(u32));
		result = call_tree_add(
			&page->tree, profile,
			&(struct tree_options){ .without_threads = page->comparison ||
								   !has_few_thread_names(profile),
						.key_of_site = frames,
						.leaf_of_trace = side->stack_of_trace },
			err);
		free(frames);
	}
	map_free(&known);
	return result;
}

static void write_symbols(struct page *page)
{
	struct string_table modules = { 0 };
	struct json *json = &page->json;

	json_array(json, "kinds");
	for (u32 kind = 0; kind < SYMBOL_KINDS; kind++)
		json_string(json, NULL, symbol_kind_name(kind));
	json_end_array(json);
	json_array(json, "symbols");
	array_for_each(symbol, &page->symbols) {
		json_array(json, NULL);
		json_string(json, NULL, symbol->symbol->label);
		json_count(json, NULL, string_table_add(&modules, symbol->module));
		json_count(json, NULL, symbol->symbol->kind);
		json_count(json, NULL, symbol->is_own);
		json_end_array(json);
	}
	json_end_array(json);
	json_strings(json, "modules", &modules);
	json_strings(json, "files", &page->sources);
	open_packed(json, "frames");
	array_for_each(frame, &page->frames) {
		pack(json, frame->symbol);
		pack(json, frame->source);
		pack(json, frame->line);
		pack(json, frame->first_line);
	}
	close_packed(json);
	string_table_free(&modules);
}

/* Returns each node's number in the order in which they are written. */
static u32 *write_nodes(struct json *json, const struct call_tree *tree)
{
	u32 *numbers = xcalloc(tree->nodes.count, sizeof(*numbers)), count = 0, depth = 0;

	json_count(json, "nodeCount", tree->nodes.count);
	open_packed(json, "nodes");
	for (u32 at = 0, before = 0; (at = call_tree_next(tree, at, false, &depth));
	     before = depth) {
		numbers[at] = ++count;
		pack(json, before + 1 - depth);
		pack(json, tree->nodes.items[at].key);
	}
	close_packed(json);
	return numbers;
}

/* Traces that differ only in what the page does not show become one stack. */
struct stack_entry {
	u64 key; /* the node, then the state */
	const struct trace *trace;
	struct page_side *side;
};

static int compare_entries(const void *a, const void *b)
{
	return compare_u64(((const struct stack_entry *)a)->key,
			   ((const struct stack_entry *)b)->key);
}

/* All tasks park in the same few functions of their runtime, so what counts is the call that led there. */
static void end_at_own_call(const struct page *page, const struct page_side *side,
			    struct path *path)
{
	const struct site *sites = side->profile->symbols.sites.items;

	for (size_t i = path->sites.count; i--;) {
		if (page->symbols.items[side->symbol_of[sites[path->sites.items[i]].symbol]]
			    .is_own) {
			path->sites.count = min_u64(path->sites.count, i + 2);
			return;
		}
	}
}

/* In the order of their nodes, stacks are small in the file and quick to add up. */
static void write_stacks(struct page *page, const u32 *numbers)
{
	ARRAY(struct stack_entry) entries = { 0 };
	struct string_table places = { 0 };
	struct json *json = &page->json;
	struct path path = { 0 };
	u64 count = 0, before = 0;

	for (struct page_side *side = page->sides; side < page->sides + page->nr_sides; side++) {
		const u32 *leaf = side->stack_of_trace;

		array_for_each(trace, &side->profile->traces)
			array_push(&entries, (struct stack_entry){ (u64)numbers[*leaf++] << 8 |
									   wait_state(trace),
								   trace, side });
	}
	array_sort(&entries, compare_entries);
	open_packed(json, "stacks");
	array_for_each(entry, &entries) {
		const struct profile *profile = entry->side->profile;

		count += entry->key != before;
		entry->side->stack_of_trace[entry->trace - profile->traces.items] = count - 1;
		if (entry->key == before)
			continue;
		pack(json, (entry->key >> 8) - (before >> 8));
		pack(json, (u8)entry->key << 1 | !!(entry->trace->flags & SAMPLE_LOST));
		before = entry->key;
		if (entry->trace->state == STATE_RUNNING)
			continue;
		path_of_stack(profile, entry->trace, &path);
		if (trace_is_of_tasks(entry->trace))
			end_at_own_call(page, entry->side, &path);

		char *place = wait_place(&profile->symbols, &path);

		pack(json, string_table_add(&places, place));
		free(place);
	}
	close_packed(json);
	json_count(json, "stackCount", count);
	json_strings(json, "places", &places);
	json_array(json, "states");
	for (u32 state = 0; state < STATE_COUNT; state++)
		json_string(json, NULL, state_name(state));
	json_end_array(json);
	string_table_free(&places);
	array_free(&path.sites);
	array_free(&entries);
}

void page_write_stacks(struct page *page)
{
	call_tree_link(&page->tree, NULL);
	write_symbols(page);

	u32 *numbers = write_nodes(&page->json, &page->tree);

	write_stacks(page, numbers);
	free(numbers);
}
