/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/string_table.h"

/* The source files and DSOs that one recording has seen. All zeroes is an empty one. */
struct source_tree {
	struct string_table folders;
	struct map names; /* of files and DSOs, without their folders, by hash */
};

void source_tree_add_file(struct source_tree *tree, const char *path);
void source_tree_add_name(struct source_tree *tree, const char *name);
bool source_tree_has_name(const struct source_tree *tree, const char *name);
void source_tree_free(struct source_tree *tree);

/* Whether two different paths, each from its own tree, can be one file that was put elsewhere. */
bool may_be_same_file(const struct source_tree *one, const char *path,
		      const struct source_tree *other, const char *other_path);

/* Without "./" and "x/../". To be freed. */
char *path_normalise(const char *path);
/* Its last so many components, or all of it. */
const char *path_tail(const char *path, u32 components);
/* How many components two paths have in common at their ends. */
u32 path_common_tail(const char *one, const char *other);
