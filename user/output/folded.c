// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "output/folded.h"
#include "output/report.h"
#include "profile/call_tree.h"

char *folded_name(const char *label, const char *suffix)
{
	char *name = xasprintf("%s%s", label, suffix), *end = name + strlen(name);

	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	/* A space and a number at the end would be read as a second weight. */
	while (end > name && strchr("0123456789.", end[-1]))
		end--;
	if (end > name && end[-1] == ' ')
		end[-1] = '_';
	if (*name == ' ')
		*name = '_';
	return name;
}

static const char *suffix_of(const struct site *site, const struct symbol *symbol)
{
	if (symbol->kind == SYMBOL_KERNEL)
		return "_[k]";
	if (symbol->kind == SYMBOL_JIT || symbol->kind == SYMBOL_INTERPRETED)
		return "_[j]";
	return site->inlined ? "_[i]" : "";
}

/* Stacks that read the same must be one line, whatever DSOs their frames are in. */
static u32 *name_sites(const struct symbols *symbols, bool annotate, struct string_table *names)
{
	u32 *keys = xcalloc(symbols->sites.count, sizeof(*keys));

	for (size_t i = 0; i < symbols->sites.count; i++) {
		const struct symbol *symbol = symbol_at(symbols, i);
		char *name = folded_name(
			symbol->label, annotate ? suffix_of(&symbols->sites.items[i], symbol) : "");

		keys[i] = string_table_add(names, name);
		free(name);
	}
	return keys;
}

static void print_stacks(FILE *out, const struct call_tree *tree, const char *const *names,
			 u64 unit_ns)
{
	ARRAY(u32) keys = { 0 };
	u32 depth = 0;

	for (u32 at = 0; (at = call_tree_next(tree, at, false, &depth)) && !ferror(out);) {
		const struct call_node *node = &tree->nodes.items[at];
		u64 weight = (node->self_ns + unit_ns / 2) / unit_ns;

		keys.count = depth - 1;
		array_push(&keys, node->key);
		for (size_t i = 0; weight && i < keys.count; i++) {
			fputs_unlocked(names[keys.items[i]], out);
			putc_unlocked(i + 1 < keys.count ? ';' : ' ', out);
		}
		if (weight)
			fprintf(out, "%" PRIu64 "\n", weight);
	}
	array_free(&keys);
}

int write_folded(struct destination *dest, const struct profile *profile,
		 const struct report_options *options, struct error *err)
{
	bool in_samples =
		options->unit ? options->unit == UNIT_SAMPLES : profile->header.mode == MODE_CPU;
	struct string_table names = { 0 };
	u32 *keys = name_sites(&profile->symbols, options->annotate, &names);
	struct tree_options shape = { .inverted = options->inverted,
				      .roots_tasks = true,
				      .key_of_site = keys };
	struct call_tree tree;

	call_tree_init(&tree);

	int result = call_tree_add(&tree, profile, &shape, err);

	if (!result) {
		u32 *ranks = rank_names(names.strings.items, names.strings.count);

		call_tree_link(&tree, ranks);
		print_stacks(dest->out, &tree, names.strings.items,
			     in_samples ? profile->header.period_ns : NS_PER_US);
		free(ranks);
	}
	call_tree_deinit(&tree);
	string_table_free(&names);
	free(keys);
	return result;
}
