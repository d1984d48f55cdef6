// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/report.h"
#include "output/summary.h"
#include "profile/call_tree.h"

#define NUMBERS_WIDTH 23
#define NAME_WIDTH 24 /* that indentation always leaves */

struct tree_printer {
	struct destination *dest;
	const struct symbols *symbols;
	const struct call_node *nodes;
	const float *errors;
	double min_percent;
	ARRAY(char) rails; /* two characters for each fork above the line */
	ARRAY(size_t) rails_at_depth;
};

static bool is_shown(const struct tree_printer *printer, u32 node)
{
	return node && percent_of(printer->nodes[node].total_ns, printer->nodes[0].total_ns) >=
			       printer->min_percent;
}

static void print_line(struct tree_printer *printer, const struct call_node *node,
		       const char *branch)
{
	const struct symbol *symbol = &printer->symbols->symbols.items[node->key];
	u64 whole_ns = printer->nodes[0].total_ns;
	struct destination *dest = printer->dest;
	size_t rails = min_u64(printer->rails.count,
			       destination_room(dest, NUMBERS_WIDTH + NAME_WIDTH) - 2);

	fprintf(dest->out, "%6.1f%% ", percent_of(node->total_ns, whole_ns));
	destination_style(dest, STYLE_FAINT);
	fprintf(dest->out, "%5.1f ", fmin(printer->errors[node - printer->nodes], 100));
	destination_style(dest, STYLE_PLAIN);
	if (node->self_ns)
		fprintf(dest->out, "%6.1f%%  ", percent_of(node->self_ns, whole_ns));
	else
		fprintf(dest->out, "%9s", "");
	destination_style(dest, STYLE_FAINT);
	fprintf(dest->out, "%.*s%s", (int)rails,
		printer->rails.items + printer->rails.count - rails, branch);
	destination_style(dest, STYLE_PLAIN);
	destination_cell(dest, style_of_kind(symbol->kind), symbol->label,
			 destination_room(dest, NUMBERS_WIDTH + rails + (*branch ? 2 : 0)), false);
	fputc('\n', dest->out);
}

/* An only callee stands straight below its caller, so that deep stacks stay on the screen. */
static void print_tree(struct tree_printer *printer, const struct call_tree *tree)
{
	u32 depth = 0;

	array_reserve(&printer->rails, 1);
	array_push(&printer->rails_at_depth, 0);
	for (u32 at = 0; (at = call_tree_next(tree, at, at && !is_shown(printer, at), &depth));) {
		const struct call_node *node = &printer->nodes[at];
		bool has_next = is_shown(printer, node->next_sibling);
		bool forks = has_next || printer->nodes[node->parent].first_child != at;

		if (!is_shown(printer, at))
			continue;
		printer->rails_at_depth.count = depth;
		printer->rails.count = printer->rails_at_depth.items[depth - 1];
		print_line(printer, node, !forks ? "" : has_next ? "|-" : "`-");
		if (forks) {
			array_push(&printer->rails, has_next ? '|' : ' ');
			array_push(&printer->rails, ' ');
		}
		array_push(&printer->rails_at_depth, printer->rails.count);
	}
	array_free(&printer->rails);
	array_free(&printer->rails_at_depth);
}

static int print_calls(struct destination *dest, const struct profile *profile,
		       const struct report_options *options, struct error *err)
{
	struct tree_options shape = { .inverted = options->inverted,
				      .without_idle = true,
				      .leaf_of_trace =
					      xcalloc(profile->traces.count, sizeof(u32)) };
	struct call_tree tree;
	int result;

	call_tree_init(&tree);
	result = call_tree_add(&tree, profile, &shape, err);
	if (!result && tree.nodes.count > 1) {
		call_tree_link(&tree, NULL);

		float *errors = call_tree_errors(&tree, profile, shape.leaf_of_trace);

		fputc('\n', dest->out);
		destination_wrap(dest, STYLE_BOLD, NUMBERS_WIDTH,
				 "  Total   +/-    Self  %s%s, from %g%% up",
				 options->inverted ? "Functions and their callers" : "Calls",
				 profile->has_only_tasks ? " of parked tasks" : "",
				 options->min_percent);
		print_tree(&(struct tree_printer){ .dest = dest,
						   .symbols = &profile->symbols,
						   .nodes = tree.nodes.items,
						   .errors = errors,
						   .min_percent = options->min_percent },
			   &tree);
		free(errors);
	}
	free(shape.leaf_of_trace);
	call_tree_deinit(&tree);
	return result;
}

int write_tree(struct destination *dest, const struct profile *profile,
	       const struct report_options *options, struct error *err)
{
	struct cautions cautions;
	int result = 0;

	cautions_find(&cautions, profile);
	print_opening(dest, profile, &cautions);
	if (profile->parked && !profile->has_only_tasks)
		result = print_calls(dest, profile->parked, options, err);
	result = result ?: print_calls(dest, profile, options, err);
	if (!result)
		print_closing(dest, profile, &cautions);
	cautions_free(&cautions);
	return result;
}
