// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/source_tree.h"

#include <string.h>

#include "base/text.h"

static u64 hash_of(const char *text)
{
	return hash_bytes(text, strlen(text));
}

/* With its closing slash. To be freed. */
static char *folder_of(const char *path)
{
	return xasprintf("%.*s", (int)(text_basename(path) - path), path);
}

void source_tree_add_name(struct source_tree *tree, const char *name)
{
	map_set(&tree->names, hash_of(name), true);
}

bool source_tree_has_name(const struct source_tree *tree, const char *name)
{
	return map_get(&tree->names, hash_of(name));
}

void source_tree_add_file(struct source_tree *tree, const char *path)
{
	char *folder = folder_of(path);

	string_table_add(&tree->folders, folder);
	source_tree_add_name(tree, folder);
	source_tree_add_name(tree, text_basename(path));
	free(folder);
}

void source_tree_free(struct source_tree *tree)
{
	string_table_free(&tree->folders);
	map_free(&tree->names);
}

/* Unrelated programs share folders such as /opt, so there only its own files count. */
static bool have_files_in_common(const struct source_tree *one, const struct source_tree *other,
				 const char *parent)
{
	size_t length = strlen(parent);
	bool is_shallow = path_tail(parent, 3) <= parent + 1;

	if (is_shallow)
		return source_tree_has_name(one, parent) && source_tree_has_name(other, parent);
	array_for_each(folder, &one->folders.strings) {
		if (!strncmp(*folder, parent, length) && source_tree_has_name(other, *folder))
			return true;
	}
	return false;
}

/*
 * A tree that has both folders, or both files, shows that they are two. So do two trees that agree
 * on what lies around orders/ and users/, although each has seen only one of those.
 */
bool may_be_same_file(const struct source_tree *one, const char *path,
		      const struct source_tree *other, const char *other_path)
{
	char *folder = folder_of(path), *other_folder = folder_of(other_path);
	u32 common = path_common_tail(path, other_path);
	size_t parent_length = path_tail(path, 2) - path;
	bool may;

	if (!common)
		may = !source_tree_has_name(one, text_basename(other_path)) &&
		      !source_tree_has_name(other, text_basename(path));
	else if (*folder && *other_folder &&
		 (source_tree_has_name(one, other_folder) || source_tree_has_name(other, folder)))
		may = false;
	else if (common > 1 || !*folder || !*other_folder)
		may = true;
	else if (!strcmp(text_basename(path), "__init__.py"))
		may = false;
	else if (parent_length != (size_t)(path_tail(other_path, 2) - other_path) ||
		 strncmp(path, other_path, parent_length) != 0)
		may = true;
	else {
		folder[parent_length] = '\0';
		may = !have_files_in_common(one, other, folder);
	}
	free(folder);
	free(other_folder);
	return may;
}

char *path_normalise(const char *path)
{
	char *copy = xstrdup(path), *start = copy + (*path == '/'), *to = start;
	size_t depth = 0;

	for (const char *at = path; *(at += strspn(at, "/"));) {
		size_t length = strcspn(at, "/");
		bool is_up = length == 2 && !strncmp(at, "..", 2);

		if (is_up && depth) {
			to = memrchr(start, '/', to - start) ?: start;
			depth--;
		} else if (length != 1 || *at != '.') {
			if (to != start)
				*to++ = '/';
			to = mempcpy(to, at, length);
			depth += !is_up;
		}
		at += length;
	}
	*to = '\0';
	return copy;
}

const char *path_tail(const char *path, u32 components)
{
	for (const char *at = path + strlen(path); at > path; at--) {
		if (at[-1] == '/' && !--components)
			return at;
	}
	return path;
}

u32 path_common_tail(const char *one, const char *other)
{
	const char *a = one + strlen(one), *b = other + strlen(other);
	u32 common = 0;

	for (; a > one && b > other && a[-1] == b[-1]; a--, b--)
		common += a[-1] == '/';
	return common +
	       (*a != '/' && *a && (a == one || a[-1] == '/') && (b == other || b[-1] == '/'));
}
