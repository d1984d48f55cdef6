// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/text.h"
#include "output/causes.h"
#include "output/parked.h"
#include "output/report.h"
#include "output/split.h"
#include "output/summary.h"
#include "profile/call_tree.h"

#define NUMBERS_WIDTH 39
#define NARROW_NUMBERS_WIDTH 28 /* without the time */
#define WIDEST_DSO 24
#define WIDEST_ALIGNED_NAME 60
#define SHORT_TABLE 10
#define CAUSE_LINES 22
#define LONGEST_PATH 2000 /* bytes */

struct columns {
	size_t name, dso;
	bool time;
};

static struct columns lay_out(const struct destination *dest, const struct table *table,
			      size_t count)
{
	struct columns columns = { .name = 8, .time = !dest->width || dest->width >= 100 };

	for (size_t i = 0; i < count; i++) {
		columns.name = max_u64(columns.name, text_width(table->rows.items[i].name));
		columns.dso = max_u64(columns.dso, text_width(table->rows.items[i].dso));
	}
	if (!dest->width) {
		columns.name = min_u64(columns.name, WIDEST_ALIGNED_NAME);
		return columns;
	}

	size_t room = destination_room(dest, columns.time ? NUMBERS_WIDTH : NARROW_NUMBERS_WIDTH);

	if (columns.dso)
		columns.dso = min_u64(max_u64(columns.dso, 6), min_u64(WIDEST_DSO, room / 3));
	if (room < 32)
		columns.dso = 0;
	columns.name = min_u64(columns.name, room - (columns.dso ? columns.dso + 2 : 0));
	return columns;
}

static void print_names(struct destination *dest, const struct columns *columns, enum style style,
			const char *name, const char *dso)
{
	bool has_dso = columns->dso && *dso;

	fputs("  ", dest->out);
	destination_cell(dest, style, name, columns->name, has_dso);
	if (has_dso) {
		fputs("  ", dest->out);
		destination_cell(dest, style == STYLE_BOLD ? style : STYLE_FAINT, dso, columns->dso,
				 false);
	}
	fputc('\n', dest->out);
}

static void print_table(struct destination *dest, const struct table *table,
			const struct report_options *options)
{
	static const char *const headings[] = { "Function", "Module", "Thread", "Process",
						"Object" };
	size_t count =
		options->limit ? min_u64(options->limit, table->rows.count) : table->rows.count;
	struct columns columns = lay_out(dest, table, count);
	u64 rest_ns = table->total.ns;

	fputc('\n', dest->out);
	destination_cell(dest, STYLE_BOLD, "   Self   +/-  Total   +/-", 0, false);
	destination_cell(dest, STYLE_BOLD, columns.time ? "  Self time" : "", 0, false);
	print_names(dest, &columns, STYLE_BOLD, headings[options->grouping], "Module");
	for (size_t i = 0; i < count; i++) {
		const struct row *row = &table->rows.items[i];

		print_share(dest, &row->self, &table->total);
		print_share(dest, &row->total, &table->total);
		if (columns.time)
			fprintf(dest->out, " %10s",
				row->self.ns ? format_duration(row->self.ns).text : "-");
		print_names(dest, &columns, style_of_kind(row->kind), row->name, row->dso);
		rest_ns -= row->self.ns;
	}
	if (count < table->rows.count)
		destination_wrap(dest, STYLE_PLAIN, 8, "%6.1f%% in %s more; --limit 0 shows all",
				 percent_of(rest_ns, table->total.ns),
				 format_count(table->rows.count - count).text);
}

/* From the root through the heaviest callee each time, with the share wherever it drops. */
static void print_heaviest_path(struct destination *dest, const struct profile *profile,
				const struct call_tree *tree)
{
	const struct call_node *nodes = tree->nodes.items;
	double shown = 200;
	char *text = NULL;
	size_t size, repeats = 1;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	for (u32 at = nodes[0].first_child; at; at = nodes[at].first_child) {
		const struct call_node *node = &nodes[at], *next = &nodes[node->first_child];
		double share = percent_of(node->total_ns, nodes[0].total_ns);
		bool last = !node->first_child || next->total_ns < node->self_ns ||
			    next->total_ns < node->total_ns / 10 ||
			    next->total_ns < nodes[0].total_ns / 100;

		last |= ftell(out) > LONGEST_PATH;
		if (!last && next->key == node->key) {
			repeats++;
			continue;
		}
		fputs(profile->symbols.symbols.items[node->key].label, out);
		if (repeats > 1)
			fprintf(out, " x%zu", repeats);
		repeats = 1;
		if (last || share < shown * 0.8) {
			fprintf(out, " (%.1f%%)", share);
			shown = share;
		}
		if (last)
			break;
		fputs(" > ", out);
	}
	fclose(out);
	fputc('\n', dest->out);
	destination_wrap(dest, STYLE_BOLD, 0, "Heaviest path (-f tree shows the others)");
	destination_wrap(dest, STYLE_PLAIN, 2, "  %s", text);
	free(text);
}

static int print_body(struct destination *dest, const struct profile *profile,
		      const struct report_options *options, struct error *err)
{
	size_t short_limit = options->limit ? min_u64(options->limit, SHORT_TABLE) : 0;
	bool has_waits = profile->header.mode != MODE_CPU;
	struct call_tree tree;
	struct table table;

	call_tree_init(&tree);
	if (call_tree_add(&tree, profile, &(struct tree_options){ .without_idle = true }, err)) {
		call_tree_deinit(&tree);
		return -1;
	}
	call_tree_link(&tree, NULL);
	table_build(&table, profile, options->grouping);
	if (options->by_total)
		table_sort_by_total(&table);
	print_parked(dest, profile, options->limit ? FEWEST_PARKED_LINES + options->limit : 0);
	if (has_waits && !profile->has_only_tasks) {
		print_causes(dest, profile, options->limit ? CAUSE_LINES : SIZE_MAX);
		print_threads(dest, profile, short_limit);
		print_waits(dest, profile, false, table.total.ns, short_limit);
	}
	print_table(dest, &table, options);
	print_split(dest, profile, options->by_total, short_limit);
	print_heaviest_path(dest, profile, &tree);
	if (!has_waits && profile->tasks.count > 1)
		print_threads(dest, profile, short_limit);
	table_free(&table);
	call_tree_deinit(&tree);
	return 0;
}

int write_text(struct destination *dest, const struct profile *profile,
	       const struct report_options *options, struct error *err)
{
	struct cautions cautions;

	cautions_find(&cautions, profile);
	print_opening(dest, profile, &cautions);

	int result = profile->traces.count ? print_body(dest, profile, options, err) : 0;

	if (!result)
		print_closing(dest, profile, &cautions);
	cautions_free(&cautions);
	return result;
}

int write_longest(struct destination *dest, const struct profile *profile,
		  const struct report_options *options, struct error *err)
{
	struct cautions cautions;

	(void)options;
	(void)err;
	cautions_find(&cautions, profile);
	print_opening(dest, profile, &cautions);
	print_longest(dest, profile);
	cautions_free(&cautions);
	return 0;
}
