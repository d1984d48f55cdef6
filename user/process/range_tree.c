// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/range_tree.h"

#include "base/alloc.h"

struct shared_range {
	struct code_range range;
	size_t users;
};

struct range_tree {
	u64 start, end; /* its range's, at hand for a search */
	struct range_tree *below[2]; /* lower and higher addresses */
	struct shared_range *shared;
	u32 users, height;
	u32 said_yes[RANGE_QUESTIONS]; /* the round in which all from here down did */
};

struct range_tree *range_tree_share(struct range_tree *tree)
{
	if (tree)
		tree->users++;
	return tree;
}

void range_tree_release(struct range_tree *tree)
{
	if (!tree || --tree->users)
		return;
	range_tree_release(tree->below[0]);
	range_tree_release(tree->below[1]);
	if (!--tree->shared->users)
		free(tree->shared);
	free(tree);
}

/* Makes the node safe to change. The link must be in one that is. */
static struct range_tree *own(struct range_tree **link)
{
	struct range_tree *node = *link;

	if (node->users > 1) {
		node->users--;
		*link = node = xmemdup(node, sizeof(*node));
		node->users = 1;
		node->shared->users++;
		range_tree_share(node->below[0]);
		range_tree_share(node->below[1]);
	}
	memset(node->said_yes, 0, sizeof(node->said_yes));
	return node;
}

static u32 height_of(const struct range_tree *node, bool side)
{
	return node->below[side] ? node->below[side]->height : 0;
}

static void measure(struct range_tree *node)
{
	node->height = 1 + max_u64(height_of(node, 0), height_of(node, 1));
}

/* Lifts the child on that side into the node's place. */
static void rotate(struct range_tree **link, bool side)
{
	struct range_tree *node = own(link), *child = node->below[side];

	if (!child)
		return;
	own(&child);
	node->below[side] = child->below[!side];
	child->below[!side] = node;
	measure(node);
	measure(child);
	*link = child;
}

static void balance(struct range_tree **link)
{
	struct range_tree *node = *link;
	bool side = height_of(node, 1) > height_of(node, 0);
	const struct range_tree *taller = node->below[side];

	measure(node);
	if (!taller || taller->height < height_of(node, !side) + 2)
		return;
	if (taller->below[!side] && height_of(taller, !side) > height_of(taller, side))
		rotate(&node->below[side], !side);
	rotate(link, side);
}

void range_tree_insert(struct range_tree **tree, const struct code_range *range)
{
	struct range_tree *node = *tree ? own(tree) : NULL;

	if (node) {
		range_tree_insert(&node->below[range->mapping.start > node->start], range);
		balance(tree);
		return;
	}
	*tree = node = xcalloc(1, sizeof(*node));
	node->start = range->mapping.start;
	node->end = range->mapping.end;
	node->shared = xmemdup(&(struct shared_range){ *range, 1 }, sizeof(*node->shared));
	node->users = node->height = 1;
}

/* Returns a node with nothing below it. */
static struct range_tree *take_lowest(struct range_tree **link)
{
	struct range_tree *node = own(link), *lowest;

	if (!node->below[0]) {
		*link = node->below[1];
		node->below[1] = NULL;
		return node;
	}
	lowest = take_lowest(&node->below[0]);
	balance(link);
	return lowest;
}

void range_tree_remove(struct range_tree **tree, u64 start)
{
	struct range_tree *node = *tree ? own(tree) : NULL;

	if (!node)
		return;
	if (start != node->start) {
		range_tree_remove(&node->below[start > node->start], start);
		balance(tree);
		return;
	}
	if (node->below[1]) {
		*tree = take_lowest(&node->below[1]);
		memcpy((*tree)->below, node->below, sizeof(node->below));
		balance(tree);
	} else {
		*tree = node->below[0];
	}
	node->below[0] = node->below[1] = NULL;
	range_tree_release(node);
}

struct code_range *range_tree_find(const struct range_tree *tree, u64 start, u64 end)
{
	const struct range_tree *first = NULL;

	while (tree) {
		if (tree->end <= start) {
			tree = tree->below[1];
			continue;
		}
		first = tree;
		tree = tree->start > start ? tree->below[0] : NULL;
	}
	return first && first->start < end && start < end ? &first->shared->range : NULL;
}

bool range_tree_all(struct range_tree *tree, const struct range_poll *poll)
{
	if (!tree || tree->said_yes[poll->question] == poll->round)
		return true;
	if (!range_tree_all(tree->below[0], poll) ||
	    !poll->ask(poll->context, &tree->shared->range) ||
	    !range_tree_all(tree->below[1], poll))
		return false;
	tree->said_yes[poll->question] = poll->round;
	return true;
}
