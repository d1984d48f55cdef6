/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Node 0 is the root, and a node's parent has a lower number. */
struct call_node {
	u32 parent, key;
	u32 first_child, next_sibling; /* 0 for none; set by call_tree_link() */
	u64 self_ns, total_ns;
};

/* Paths merged from their first site on, where the sites' keys are equal. */
struct call_tree {
	ARRAY(struct call_node) nodes;
	struct map child_of;
	ARRAY(u32) latest; /* the nodes of the latest path, most of which the next one shares */
	u64 memory_limit;
};

struct tree_options {
	bool inverted, without_threads, without_idle;
	/* Tasks' stacks begin with a root of their own, even if inverted; and so do threads'. */
	bool roots_tasks, roots_threads;
	bool without_idle_tasks;
	const u32 *key_of_site; /* NULL for the site's symbol */
	u32 *leaf_of_trace; /* if not NULL, gets the node in which each trace ends */
};

void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);
/* Adds to the self time of nodes. Fails if the tree would take too much memory. */
int call_tree_add(struct call_tree *tree, const struct profile *profile,
		  const struct tree_options *options, struct error *err);
/* Once, after the last addition: sums up, and orders siblings by rank_of_key, or else by time. */
void call_tree_link(struct call_tree *tree, const u32 *rank_of_key);

typedef void node_visitor(void *context, u32 node, const struct tally *total);

/*
 * For a tree that is linked: gives each node the tally of one profile's traces in or below it,
 * children first. A tally is too large to keep for each. Traces that were left out have leaf 0.
 */
void call_tree_tally(const struct call_tree *tree, const struct profile *profile,
		     const u32 *leaf_of_trace, node_visitor *visit, void *context);
/* The sampling error of each node's share, in points. To be freed. */
float *call_tree_errors(const struct call_tree *tree, const struct profile *profile,
			const u32 *leaf_of_trace);
/* The node after this one, depth first, or 0 at the end. Keeps the depth, which is 0 at the root. */
u32 call_tree_next(const struct call_tree *tree, u32 node, bool skip_children, u32 *depth);

/* For each of the names, its place in their alphabetical order. To be freed. */
u32 *rank_names(const char *const *names, size_t count);
u32 *rank_symbols(const struct symbols *symbols);
