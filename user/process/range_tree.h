/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/mapping.h"

/* It never changes, since a fork shares it with the child. */
struct code_range {
	struct mapping mapping;
	u64 id; /* never used again; it keeps this once it has been replaced */
};

/*
 * Ranges that do not overlap, in an AVL tree whose nodes can be shared between trees. A change
 * copies only the shared nodes on its path. NULL is the empty tree.
 */
struct range_tree;

struct range_tree *range_tree_share(struct range_tree *tree);
void range_tree_release(struct range_tree *tree);

/* Nothing may be in its way. The tree's copy stays in its place for as long as any tree has it. */
void range_tree_insert(struct range_tree **tree, const struct code_range *range);
/* The range that begins there, if any. */
void range_tree_remove(struct range_tree **tree, u64 start);

/* The lowest that overlaps, or NULL. It writes nothing, so threads may search side by side. */
struct code_range *range_tree_find(const struct range_tree *tree, u64 start, u64 end);

enum range_question {
	RANGES_ARE_KEPT,
	RANGES_ARE_MAPPED,
	RANGE_QUESTIONS,
};

/* Asks one question of many trees, and of each shared part only until it has said yes. */
struct range_poll {
	enum range_question question;
	u32 round; /* not 0, and new for each poll */
	bool (*ask)(void *context, const struct code_range *range);
	void *context;
};

/* Stops at the first range for which the answer is no. */
bool range_tree_all(struct range_tree *tree, const struct range_poll *poll);
