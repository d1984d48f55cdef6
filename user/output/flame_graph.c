// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/flame_graph.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/markup.h"

/* In pixels; svg.js reads the width and the margin from the root's box. */
#define WIDTH 1200
#define MARGIN 12
#define TOP 88
#define BOTTOM 50
#define ROW 17
#define CHARACTER 6.7

/* A taller graph hangs from its root, which then opens in sight together with the heading. */
#define TALLEST_STANDING 600

/* Beyond this, a browser grows slow; the narrowest boxes are then left out. */
#define MAX_BOXES 20000

u32 mix_colours(u32 a, u32 b, double part)
{
	u32 mixed = 0;

	for (u32 shift = 0; shift < 24; shift += 8)
		mixed |= (u32)lround((a >> shift & 0xff) * (1 - part) + (b >> shift & 0xff) * part)
			 << shift;
	return mixed;
}

static u64 narrowest_ns(const struct call_tree *tree)
{
	size_t with_bits[64] = { 0 }, count = 0;

	array_for_each(node, &tree->nodes)
		with_bits[63 - __builtin_clzll(node->total_ns | 1)]++;
	for (u32 bit = 63; bit-- > 0;) {
		count += with_bits[bit];
		/* One very deep stack must not take all the others with it. */
		if (count > MAX_BOXES)
			return min_u64(UINT64_C(2) << bit, tree->nodes.items[0].total_ns / WIDTH);
	}
	return 0;
}

static u32 next_box(const struct call_tree *tree, u32 node, u64 least_ns, u32 *depth)
{
	do
		node = call_tree_next(tree, node, tree->nodes.items[node].total_ns < least_ns,
				      depth);
	while (node && tree->nodes.items[node].total_ns < least_ns);
	return node;
}

static void write_fitted(FILE *out, const char *text, size_t characters)
{
	char *fitted = text_fit(text, characters);

	markup_text(out, fitted);
	free(fitted);
}

static void write_box(FILE *out, const struct flame_graph *graph, u32 node, u64 start_ns, u32 y)
{
	const struct call_node *nodes = graph->tree->nodes.items;
	double scale = (WIDTH - 2.0 * MARGIN) / (double)max_u64(nodes[0].total_ns, 1);
	double x = MARGIN + (double)start_ns * scale;
	double width = node ? (double)nodes[node].total_ns * scale : WIDTH - 2.0 * MARGIN;
	struct flame_box box = { 0 };

	graph->describe(graph, node, &box);
	fprintf(out, "<g data-at=\"%" PRIu64 "\" data-ns=\"%" PRIu64 "\"", start_ns,
		nodes[node].total_ns);
	if (graph->is_diff)
		fprintf(out, " data-a=\"%" PRIu64 "\"", box.before_ns);
	fputs("><title>", out);
	markup_text(out, box.name);
	fputc('\n', out);
	markup_text(out, box.details);
	fprintf(out,
		"</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"/>"
		"<text x=\"%.1f\" y=\"%u\">",
		x, y, width, ROW - 1, box.colour, x + 3, y + ROW - 5);
	if (width >= 6 + 5 * CHARACTER)
		write_fitted(out, box.name, (size_t)((width - 6) / CHARACTER));
	fputs("</text></g>\n", out);
}

static void write_heading(FILE *out, const struct flame_graph *graph, u32 height)
{
	double x = MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect id=\"paper\" width=\"%d\" height=\"%u\"/>\n"
		"<text id=\"heading\" x=\"%d\" y=\"26\">",
		WIDTH, height, WIDTH, height, web_svg_css, WIDTH, height, MARGIN);
	write_fitted(out, graph->title, 110);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"46\">", MARGIN);
	write_fitted(out, graph->subtitle, 185);
	fputs("</text>\n", out);
	array_for_each(key, &graph->legend) {
		fprintf(out,
			"<rect x=\"%.0f\" y=\"61\" width=\"12\" height=\"12\" rx=\"2\" fill=\"#%06x\"/>"
			"<text x=\"%.0f\" y=\"71\">%s</text>\n",
			x, key->colour, x + 17, key->text);
		x += 32 + CHARACTER * (double)text_width(key->text);
	}
}

/* svg.js fills it, and keeps it at the bottom of the window. */
static void write_bar(FILE *out, u32 top)
{
	fprintf(out,
		"<g id=\"bar\"><rect y=\"%u\" width=\"%d\" height=\"%d\"/>\n"
		"<text id=\"status\" x=\"%d\" y=\"%u\" role=\"status\"></text>\n"
		"<text id=\"matched\" x=\"%d\" y=\"%u\" role=\"status\"></text>\n"
		"<text id=\"reset\" class=\"control\" x=\"%d\" y=\"%u\"></text>\n"
		"<text id=\"search\" class=\"control\" x=\"%d\" y=\"%u\"></text></g>\n",
		top, WIDTH, BOTTOM, MARGIN, top + 19, MARGIN, top + 38, WIDTH - MARGIN - 75,
		top + 38, WIDTH - MARGIN, top + 38);
}

void flame_graph_write(FILE *out, const struct flame_graph *graph)
{
	const struct call_tree *tree = graph->tree;
	const struct call_node *nodes = tree->nodes.items;
	u64 least_ns = narrowest_ns(tree), *starts = xcalloc(tree->nodes.count, sizeof(*starts));
	u32 depth = 0, deepest = 0, at = 0;

	while ((at = next_box(tree, at, least_ns, &depth)))
		deepest = max_u64(deepest, depth);

	u32 height = TOP + (deepest + 1) * ROW + BOTTOM;
	bool hangs = graph->root_on_top || height > TALLEST_STANDING;

	write_heading(out, graph, height);
	fprintf(out, "<g id=\"boxes\" data-pruned=\"%s\"%s>\n", least_ns ? "yes" : "no",
		graph->has_halves ? " data-halves=\"yes\"" : "");
	depth = 0;
	do {
		u64 start_ns = starts[at];

		write_box(out, graph, at, start_ns, TOP + (hangs ? depth : deepest - depth) * ROW);
		for (u32 child = nodes[at].first_child; child; child = nodes[child].next_sibling) {
			starts[child] = start_ns;
			start_ns += nodes[child].total_ns;
		}
	} while ((at = next_box(tree, at, least_ns, &depth)));
	fputs("</g>\n", out);
	write_bar(out, height - BOTTOM);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", web_svg_js);
	free(starts);
}
