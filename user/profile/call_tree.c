// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/call_tree.h"

#include <string.h>

#include "base/progress.h"
#include "profile/path.h"

void call_tree_init(struct call_tree *tree)
{
	*tree = (struct call_tree){ 0 };
	array_push(&tree->nodes, (struct call_node){ 0 });
}

void call_tree_deinit(struct call_tree *tree)
{
	array_free(&tree->nodes);
	array_free(&tree->latest);
	map_free(&tree->child_of);
}

static u32 child_of(struct call_tree *tree, u32 parent, u32 key)
{
	u32 child = map_get(&tree->child_of, (u64)parent << 32 | key);

	if (!child) {
		child = tree->nodes.count;
		array_push(&tree->nodes, (struct call_node){ .parent = parent, .key = key });
		map_set(&tree->child_of, (u64)parent << 32 | key, child);
	}
	return child;
}

static u32 descend(struct call_tree *tree, u32 parent, size_t depth, u32 key)
{
	if (depth >= tree->latest.count ||
	    tree->nodes.items[tree->latest.items[depth]].key != key) {
		tree->latest.count = depth;
		array_push(&tree->latest, child_of(tree, parent, key));
	}
	return tree->latest.items[depth];
}

static u32 add_trace(struct call_tree *tree, const struct profile *profile,
		     const struct tree_options *options, const struct trace *trace,
		     struct path *path)
{
	const struct site *sites = profile->symbols.sites.items;
	const u32 *keys = options->key_of_site;
	u32 node = 0, depth = 0, thread = trace->thread_site;
	bool with_thread = !options->without_threads && trace_has_thread(profile, trace);

	if (trace_is_of_tasks(trace) ? options->roots_tasks : options->roots_threads) {
		u32 root = !trace_is_of_tasks(trace) ? profile->threads_root :
			   trace->is_idle_task	     ? profile->idle_tasks_root :
						       profile->tasks_root;

		node = descend(tree, node, depth++, keys ? keys[root] : sites[root].symbol);
	}
	profile_path(profile, trace, path);
	if (options->inverted)
		path_reverse(path);
	if (options->inverted && with_thread)
		array_push(&path->sites, thread);
	else if (with_thread)
		node = descend(tree, node, depth++, keys ? keys[thread] : sites[thread].symbol);
	array_for_each(site, &path->sites)
		node = descend(tree, node, depth++, keys ? keys[*site] : sites[*site].symbol);
	tree->nodes.items[node].self_ns += trace->tally.ns;
	return node;
}

int call_tree_add(struct call_tree *tree, const struct profile *profile,
		  const struct tree_options *options, struct error *err)
{
	struct path path = { 0 };
	int result = 0;

	tree->memory_limit += profile->memory_limit;
	for (size_t i = 0; i < profile->traces.count && !result; i++) {
		const struct trace *trace = &profile->traces.items[i];

		if ((options->without_idle && trace_is_idle(profile, trace)) ||
		    (options->without_idle_tasks && trace->is_idle_task))
			continue;

		u32 leaf = add_trace(tree, profile, options, trace, &path);

		if (options->leaf_of_trace)
			options->leaf_of_trace[i] = leaf;
		if (i % 4096 == 0)
			progress_set(i, profile->traces.count);
		if (tree->nodes.count * (sizeof(struct call_node) + 2 * sizeof(struct map_slot)) >
		    tree->memory_limit)
			result = profile_too_large(err);
	}
	array_free(&path.sites);
	return result;
}

struct sibling {
	u64 place;
	u32 node;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;

	return a->place != b->place ? compare_u64(a->place, b->place) :
				      compare_u64(a->node, b->node);
}

void call_tree_link(struct call_tree *tree, const u32 *rank_of_key)
{
	struct call_node *nodes = tree->nodes.items;
	ARRAY(struct sibling) siblings = { 0 };

	map_free(&tree->child_of);
	for (u32 i = tree->nodes.count; i-- > 0;) {
		struct call_node *node = &nodes[i], *parent = &nodes[node->parent];

		siblings.count = 0;
		for (u32 at = node->first_child; at; at = nodes[at].next_sibling) {
			u64 place = rank_of_key ? rank_of_key[nodes[at].key] : ~nodes[at].total_ns;

			array_push(&siblings, (struct sibling){ place, at });
		}
		array_sort(&siblings, compare_siblings);
		node->first_child = 0;
		while (siblings.count) {
			u32 child = siblings.items[--siblings.count].node;

			nodes[child].next_sibling = node->first_child;
			node->first_child = child;
		}
		node->total_ns += node->self_ns;
		if (!i)
			break;
		parent->total_ns += node->total_ns;
		node->next_sibling = parent->first_child;
		parent->first_child = i;
	}
	array_free(&siblings);
}

u32 call_tree_next(const struct call_tree *tree, u32 node, bool skip_children, u32 *depth)
{
	const struct call_node *nodes = tree->nodes.items;

	if (!skip_children && nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node && !nodes[node].next_sibling; --*depth)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}

void call_tree_tally(const struct call_tree *tree, const struct profile *profile,
		     const u32 *leaf_of_trace, node_visitor *visit, void *context)
{
	const struct call_node *nodes = tree->nodes.items;
	/* Lists of each node's own traces, by their position plus 1. */
	u32 *first = xcalloc(tree->nodes.count, sizeof(*first));
	u32 *next = xcalloc(profile->traces.count, sizeof(*next));
	ARRAY(struct tally) open = { 0 };

	for (size_t i = 0; i < profile->traces.count; i++) {
		next[i] = first[leaf_of_trace[i]];
		first[leaf_of_trace[i]] = i + 1;
	}
	first[0] = 0;
	for (u32 node = 0;;) {
		array_push(&open, (struct tally){ 0 });
		for (u32 at = first[node]; at; at = next[at - 1])
			tally_add_trace(&open.items[open.count - 1],
					&profile->traces.items[at - 1].tally);
		if (nodes[node].first_child) {
			node = nodes[node].first_child;
			continue;
		}
		for (;; node = nodes[node].parent) {
			visit(context, node, &open.items[--open.count]);
			if (node)
				tally_add(&open.items[open.count - 1], &open.items[open.count]);
			if (!node || nodes[node].next_sibling)
				break;
		}
		if (!node)
			break;
		node = nodes[node].next_sibling;
	}
	array_free(&open);
	free(first);
	free(next);
}

struct node_errors {
	struct tally whole;
	float *errors;
};

static void note_error(void *context, u32 node, const struct tally *total)
{
	struct node_errors *found = context;

	found->errors[node] = (float)tally_error(total, &found->whole);
}

float *call_tree_errors(const struct call_tree *tree, const struct profile *profile,
			const u32 *leaf_of_trace)
{
	struct node_errors found = { .errors = xcalloc(tree->nodes.count, sizeof(float)) };

	for (size_t i = 0; i < profile->traces.count; i++) {
		if (leaf_of_trace[i])
			tally_add_trace(&found.whole, &profile->traces.items[i].tally);
	}
	call_tree_tally(tree, profile, leaf_of_trace, note_error, &found);
	return found.errors;
}

static int compare_named(const void *left, const void *right, void *context)
{
	const char *const *names = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;
	int order = strcmp(names[a], names[b]);

	return order ? order : compare_u64(a, b);
}

u32 *rank_names(const char *const *names, size_t count)
{
	u32 *order = xcalloc(count, sizeof(*order)), *ranks = xcalloc(count, sizeof(*ranks));

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_named, (void *)names);
	for (size_t i = 0; i < count; i++)
		ranks[order[i]] = i;
	free(order);
	return ranks;
}

u32 *rank_symbols(const struct symbols *symbols)
{
	const char **labels = xcalloc(symbols->symbols.count, sizeof(*labels));

	for (size_t i = 0; i < symbols->symbols.count; i++)
		labels[i] = symbols->symbols.items[i].label;

	u32 *ranks = rank_names(labels, symbols->symbols.count);

	free(labels);
	return ranks;
}
