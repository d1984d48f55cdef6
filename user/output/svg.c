// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "output/flame_graph.h"
#include "output/report.h"
#include "output/summary.h"

/* For each kind: when it mostly ran, and when it mostly waited. web/page.css has the same. */
static const struct flame_key keys[SYMBOL_KINDS][2] = {
	[SYMBOL_USER] = { { "user", 0xf6c054 }, { "user, waiting", 0xa9d3f0 } },
	[SYMBOL_KERNEL] = { { "kernel", 0xf08c6e }, { "kernel, waiting", 0xb3b8ee } },
	[SYMBOL_JIT] = { { "JIT", 0xbcd662 }, { "JIT, waiting", 0xb5e2dc } },
	[SYMBOL_INTERPRETED] = { { "interpreted", 0x7fcb8a },
				 { "interpreted, waiting", 0x93d8d0 } },
	[SYMBOL_WAIT] = { { NULL, 0x5fa8e0 }, { "wait", 0x5fa8e0 } },
	[SYMBOL_RUNNABLE] = { { NULL, 0x4fc3c9 }, { "runnable", 0x4fc3c9 } },
	[SYMBOL_GC] = { { "garbage collection", 0xd69be0 }, { NULL, 0xd69be0 } },
	[SYMBOL_MARK] = { { NULL, 0xd5d7db }, { NULL, 0xd5d7db } },
	[SYMBOL_THREAD] = { { NULL, 0xd5d7db }, { NULL, 0xd5d7db } },
};

struct picture {
	const struct symbols *symbols;
	float *errors;
	u64 *waiting_ns; /* for each node */
};

static const struct flame_key *key_of(const struct flame_graph *graph, u32 index)
{
	const struct picture *picture = graph->context;
	const struct call_node *node = &graph->tree->nodes.items[index];
	u8 kind = index ? picture->symbols->symbols.items[node->key].kind : SYMBOL_THREAD;

	return &keys[kind][picture->waiting_ns[index] > node->total_ns / 2];
}

static void describe(const struct flame_graph *graph, u32 index, struct flame_box *box)
{
	const struct picture *picture = graph->context;
	const struct call_node *nodes = graph->tree->nodes.items, *node = &nodes[index];
	char waiting[64] = "";

	box->name = index ? picture->symbols->symbols.items[node->key].label : "all";
	/* A shade of its own sets each function apart from its neighbours. */
	box->colour = mix_colours(key_of(graph, index)->colour, 0xffffff,
				  (double)(hash_bytes(box->name, strlen(box->name)) % 8) / 22);
	if (picture->waiting_ns[index])
		snprintf(waiting, sizeof(waiting), ", of which %s waiting",
			 format_duration(picture->waiting_ns[index]).text);
	snprintf(box->details, sizeof(box->details), "%.1f%% ± %.1f, %s%s",
		 percent_of(node->total_ns, nodes->total_ns), picture->errors[index],
		 format_duration(node->total_ns).text, waiting);
}

static void fill_legend(struct flame_graph *graph)
{
	bool used[SYMBOL_KINDS * 2] = { 0 };

	for (u32 i = 0; i < graph->tree->nodes.count; i++)
		used[key_of(graph, i) - keys[0]] = true;
	for (u32 waits = 0; waits < 2; waits++) {
		for (u32 kind = 0; kind < SYMBOL_KINDS; kind++) {
			if (used[kind * 2 + waits] && keys[kind][waits].text)
				array_push(&graph->legend, keys[kind][waits]);
		}
	}
}

static void draw(FILE *out, const struct profile *profile, struct call_tree *tree,
		 const struct tree_options *shape)
{
	struct picture picture = { .symbols = &profile->symbols,
				   .waiting_ns = xcalloc(tree->nodes.count, sizeof(u64)) };
	char *title = summary_title(profile), *account = summary_account(profile);
	char *selection = summary_selection(profile);
	struct flame_graph graph = { .title = title,
				     .subtitle = selection ? selection : account,
				     .tree = tree,
				     .root_on_top = shape->inverted,
				     .describe = describe,
				     .context = &picture };
	u32 *ranks = rank_symbols(&profile->symbols);

	call_tree_link(tree, ranks);
	picture.errors = call_tree_errors(tree, profile, shape->leaf_of_trace);
	for (size_t i = 0; i < profile->traces.count; i++) {
		if (profile->traces.items[i].state != STATE_RUNNING)
			picture.waiting_ns[shape->leaf_of_trace[i]] +=
				profile->traces.items[i].tally.ns;
	}
	for (size_t i = tree->nodes.count; --i;)
		picture.waiting_ns[tree->nodes.items[i].parent] += picture.waiting_ns[i];
	fill_legend(&graph);
	flame_graph_write(out, &graph);
	array_free(&graph.legend);
	free(picture.errors);
	free(picture.waiting_ns);
	free(ranks);
	free(title);
	free(account);
	free(selection);
}

int write_svg(struct destination *dest, const struct profile *profile,
	      const struct report_options *options, struct error *err)
{
	struct tree_options shape = { .inverted = options->inverted,
				      .leaf_of_trace =
					      xcalloc(profile->traces.count, sizeof(u32)) };
	struct call_tree tree;

	call_tree_init(&tree);

	int result = call_tree_add(&tree, profile, &shape, err);

	if (!result)
		draw(dest->out, profile, &tree, &shape);
	call_tree_deinit(&tree);
	free(shape.leaf_of_trace);
	return result;
}
