// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/diff.h"
#include "output/flame_graph.h"

#define GREY 0xdcdee2
#define PALE_RED 0xf7c4bc
#define RED 0xee6352
#define PALE_BLUE 0xc3daf5
#define BLUE 0x5b9be6

/* One tree of both profiles' stacks, so that what vanished shows as well as what appeared. */
struct merged {
	const struct comparison *comparison;
	struct string_table names;
	struct call_tree tree;
	u32 *leaf_of_trace[2];
	struct estimate *sides[2]; /* for each node */
	u32 side; /* that is being tallied */
	double z;
};

/* A box is as wide as its time in A and in B together. */
static int add_side(struct merged *merged, u32 side, bool inverted, struct error *err)
{
	const struct profile *profile = merged->comparison->profiles[side];
	u32 *keys = xcalloc(profile->symbols.sites.count, sizeof(*keys));
	struct tree_options shape = { .inverted = inverted,
				      .without_threads = true,
				      .key_of_site = keys,
				      .leaf_of_trace =
					      xcalloc(profile->traces.count, sizeof(u32)) };

	merged->leaf_of_trace[side] = shape.leaf_of_trace;
	for (size_t i = 0; i < profile->symbols.sites.count; i++)
		keys[i] = string_table_add(&merged->names, symbol_at(&profile->symbols, i)->label);

	int result = call_tree_add(&merged->tree, profile, &shape, err);

	if (side) {
		array_for_each(node, &merged->tree.nodes)
			node->self_ns =
				(u64)fmin((double)node->self_ns * merged->comparison->scale, 1e18);
	}
	free(keys);
	return result;
}

static void note_estimate(void *context, u32 node, const struct tally *total)
{
	struct merged *merged = context;

	merged->sides[merged->side][node] =
		comparison_estimate(merged->comparison, merged->side, total, merged->z);
}

static void sum_up(struct merged *merged)
{
	u32 *ranks = rank_names(merged->names.strings.items, merged->names.strings.count);

	call_tree_link(&merged->tree, ranks);
	merged->z = z_for(merged->tree.nodes.count);
	for (merged->side = 0; merged->side < 2; merged->side++) {
		merged->sides[merged->side] =
			xcalloc(merged->tree.nodes.count, sizeof(struct estimate));
		call_tree_tally(&merged->tree, merged->comparison->profiles[merged->side],
				merged->leaf_of_trace[merged->side], note_estimate, merged);
	}
	free(ranks);
}

static void describe(const struct flame_graph *graph, u32 node, struct flame_box *box)
{
	const struct merged *merged = graph->context;
	struct estimate sides[] = { merged->sides[0][node], merged->sides[1][node] };
	struct change change = comparison_change(merged->comparison, sides, merged->z);
	double ns = change_ns(&change);
	/* Full colour where the time doubled or halved. */
	double strength = fmin(2 * fabs(ns) / fmax(fmax(change.before_ns, change.after_ns), 1), 1);

	box->name = node ? merged->names.strings.items[graph->tree->nodes.items[node].key] : "all";
	box->before_ns = sides[0].ns;
	box->colour = !change_is_real(&change) ? GREY :
		      ns > 0		       ? mix_colours(PALE_RED, RED, strength) :
						 mix_colours(PALE_BLUE, BLUE, strength);
	snprintf(box->details, sizeof(box->details), "%s in A, %s in B: %s%s",
		 format_duration(sides[0].ns).text,
		 format_duration((u64)fmin(change.after_ns, 1e18)).text, format_change(ns).text,
		 change_is_real(&change) ? "" : ", within sampling error");
}

static void draw(FILE *out, const struct merged *merged, bool inverted)
{
	const struct profile *const *profiles = merged->comparison->profiles;
	char *before = diff_side_name(profiles[0]), *after = diff_side_name(profiles[1]);
	char *title = xasprintf("From %s (A) to %s (B)", before, after);
	char *verdict = diff_verdict(merged->comparison);
	struct flame_graph graph = { .title = title,
				     .subtitle = verdict,
				     .tree = &merged->tree,
				     .root_on_top = inverted,
				     .is_diff = true,
				     .describe = describe,
				     .context = merged };

	array_push(&graph.legend, (struct flame_key){ "grew", RED });
	array_push(&graph.legend, (struct flame_key){ "shrank", BLUE });
	array_push(&graph.legend,
		   (struct flame_key){ "within sampling error. Widths are of A and B together.",
				       GREY });
	flame_graph_write(out, &graph);
	array_free(&graph.legend);
	free(before);
	free(after);
	free(title);
	free(verdict);
}

int write_diff_svg(struct destination *dest, const struct comparison *comparison,
		   const struct report_options *options, struct error *err)
{
	struct merged merged = { .comparison = comparison };
	int result = 0;

	call_tree_init(&merged.tree);
	/* B goes first, so that its times can be scaled before A's join them. */
	for (u32 side = 2; side-- && !result;)
		result = add_side(&merged, side, options->inverted, err);
	if (!result) {
		sum_up(&merged);
		draw(dest->out, &merged, options->inverted);
	}
	call_tree_deinit(&merged.tree);
	string_table_free(&merged.names);
	for (u32 side = 0; side < 2; side++) {
		free(merged.sides[side]);
		free(merged.leaf_of_trace[side]);
	}
	return result;
}
