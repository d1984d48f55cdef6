// SPDX-License-Identifier: GPL-2.0-or-later
/* web/model.js reads what is written here, and describes it. */
#include <string.h>

#include "output/markup.h"
#include "output/report.h"
#include "output/summary.h"
#include "profile/call_tree.h"

#define MAX_BINS 500

/* A JSON string of numbers, five bits a character, with a sixth for "more follow". */
static void open_packed(struct json *json, const char *key)
{
	json_literal(json, key, "\"");
}

static void pack(struct json *json, u64 value)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; value >= 32; value >>= 5)
		putc_unlocked(digits[32 + value % 32], json->out);
	putc_unlocked(digits[value], json->out);
}

static void close_packed(struct json *json)
{
	fputc('"', json->out);
}

/* Returns each node's number in the order in which they are written. */
static u32 *write_nodes(struct json *json, const struct call_tree *tree)
{
	u32 *numbers = xcalloc(tree->nodes.count, sizeof(*numbers)), count = 0, depth = 0;

	open_packed(json, "nodes");
	for (u32 at = 0, before = 0; (at = call_tree_next(tree, at, false, &depth));
	     before = depth) {
		numbers[at] = ++count;
		pack(json, before + 1 - depth);
		pack(json, tree->nodes.items[at].key);
	}
	close_packed(json);
	return numbers;
}

static int compare_numbers(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

static u64 stack_key(const struct trace *trace, u64 node)
{
	return node << 32 | trace->task << 1 | (trace->state != STATE_RUNNING);
}

/*
 * Traces that differ only in what the page does not show become one stack. In the order of their
 * nodes, stacks are small in the file and quick to add up. Returns how many there are.
 */
static u32 write_stacks(struct json *json, const struct profile *profile, const u32 *numbers,
			u32 *leaf_then_stack)
{
	const struct trace *traces = profile->traces.items;
	size_t nr_traces = profile->traces.count, count = 0;
	u64 *keys = xcalloc(nr_traces, sizeof(*keys));

	for (size_t i = 0; i < nr_traces; i++)
		keys[i] = stack_key(&traces[i], numbers[leaf_then_stack[i]]);
	qsort(keys, nr_traces, sizeof(*keys), compare_numbers);
	open_packed(json, "stacks");
	for (size_t i = 0; i < nr_traces; i++) {
		u64 before = count ? keys[count - 1] : 0;

		if (keys[i] == before)
			continue;
		pack(json, (keys[i] >> 32) - (before >> 32));
		pack(json, (u32)keys[i]);
		keys[count++] = keys[i];
	}
	close_packed(json);
	for (size_t i = 0; i < nr_traces; i++) {
		u64 key = stack_key(&traces[i], numbers[leaf_then_stack[i]]);

		leaf_then_stack[i] =
			(u64 *)bsearch(&key, keys, count, sizeof(key), compare_numbers) - keys;
	}
	free(keys);
	return count;
}

static u64 round_bin_ns(u64 span_ns)
{
	for (u64 power = 1000;; power *= 10) {
		for (u64 digit = 1; digit <= 5; digit += digit == 1 ? 1 : 3) {
			if (span_ns / MAX_BINS <= digit * power)
				return digit * power;
		}
	}
}

static bool spans_bins(const struct event *event, u64 from_ns, u64 bin_ns)
{
	return (event->time_ns - from_ns) % bin_ns + event->duration_ns > bin_ns;
}

struct cell {
	u64 ns, samples;
};

static void write_cells(struct json *json, const struct profile *profile, const u32 *stack_of_trace,
			u32 nr_stacks, u64 bin_ns)
{
	struct cell *cells = xcalloc(nr_stacks, sizeof(*cells));
	const struct event *events = profile->events.items;
	u64 end_ns = profile->from_ns;
	ARRAY(u64) used = { 0 };

	open_packed(json, "cells");
	for (size_t i = 0; i < profile->events.count; used.count = 0) {
		for (end_ns += bin_ns; i < profile->events.count && events[i].time_ns < end_ns;
		     i++) {
			u32 stack = stack_of_trace[events[i].trace];

			if (spans_bins(&events[i], profile->from_ns, bin_ns))
				continue;
			if (!cells[stack].samples)
				array_push(&used, stack);
			cells[stack].ns += events[i].weight_ns;
			cells[stack].samples++;
		}
		pack(json, used.count);
		array_sort(&used, compare_numbers);
		array_for_each(stack, &used) {
			struct cell *cell = &cells[*stack];
			u64 ns = cell->ns == cell->samples * profile->header.period_ns ? 0 :
											 cell->ns;
			bool has_more = cell->samples > 1 || ns;

			pack(json, (*stack - (stack > used.items ? stack[-1] : 0)) << 1 | has_more);
			if (has_more) {
				pack(json, cell->samples);
				pack(json, ns);
			}
			*cell = (struct cell){ 0 };
		}
	}
	close_packed(json);
	array_free(&used);
	free(cells);
}

static void write_times(struct json *json, const struct profile *profile, const u32 *stack_of_trace,
			u32 nr_stacks)
{
	u64 span_ns = max_u64(profile->to_ns - profile->from_ns, 1);
	u64 bin_ns = round_bin_ns(max_u64(span_ns, profile->header.period_ns * MAX_BINS));

	json_count(json, "fromNs", profile->from_ns);
	json_count(json, "binNs", bin_ns);
	json_count(json, "bins", (span_ns + bin_ns - 1) / bin_ns);
	write_cells(json, profile, stack_of_trace, nr_stacks, bin_ns);
	open_packed(json, "spans");
	array_for_each(event, &profile->events) {
		if (!spans_bins(event, profile->from_ns, bin_ns))
			continue;
		pack(json, stack_of_trace[event->trace]);
		pack(json, event->time_ns - profile->from_ns);
		pack(json, event->duration_ns);
		pack(json, event->weight_ns);
	}
	close_packed(json);
}

static void write_symbols(struct json *json, const struct symbols *symbols)
{
	json_array(json, "kinds");
	for (u32 kind = 0; kind < SYMBOL_KINDS; kind++)
		json_string(json, NULL, symbol_kind_name(kind));
	json_end_array(json);
	json_array(json, "modules");
	array_for_each(file, &symbols->files)
		json_string(json, NULL, file->name);
	json_end_array(json);
	json_array(json, "symbols");
	array_for_each(symbol, &symbols->symbols) {
		json_array(json, NULL);
		json_string(json, NULL, symbol->label);
		json_count(json, NULL, symbol->file);
		json_count(json, NULL, symbol->kind);
		json_end_array(json);
	}
	json_end_array(json);
}

static double widening_of(const struct tally *part, const struct tally *whole)
{
	double independent = tally_independent_error(part, whole);

	return independent ? tally_error(part, whole) / independent : 1;
}

/* The page has no instants, so it is told by how much threads in step widen each function's error. */
static void write_widenings(struct json *json, const struct profile *profile)
{
	struct table table;

	table_build(&table, profile, BY_FUNCTION);
	json_array(json, "widenings");
	array_for_each(row, &table.rows) {
		double self = widening_of(&row->self, &table.total);
		double total = widening_of(&row->total, &table.total);

		if (self == 1 && total == 1)
			continue;
		json_array(json, NULL);
		json_count(json, NULL, row->symbol);
		json_number(json, NULL, self);
		json_number(json, NULL, total);
		json_end_array(json);
	}
	json_end_array(json);
	table_free(&table);
}

static void write_made_string(struct json *json, const char *key, char *text)
{
	if (text)
		json_string(json, key, text);
	free(text);
}

static void write_words(struct json *json, const struct profile *profile)
{
	struct cautions cautions;

	write_made_string(json, "title", summary_title(profile));
	write_made_string(json, "occasion", summary_occasion(profile));
	write_made_string(json, "account", summary_account(profile));
	cautions_find(&cautions, profile);
	json_array(json, "cautions");
	write_made_string(json, NULL, summary_selection(profile));
	array_for_each(sentence, &cautions.sentences)
		json_string(json, NULL, *sentence);
	json_end_array(json);
	json_array(json, "unnamed");
	array_for_each(unnamed, &cautions.unnamed) {
		const char *hint = unnamed->file->hint;

		write_made_string(json, NULL,
				  xasprintf("%s, %.1f%% of the time%s%s", unnamed->file->dso.path,
					    percent_of(unnamed->self_ns, cautions.total.ns),
					    *hint ? ": " : "", hint));
	}
	json_end_array(json);
	cautions_free(&cautions);
}

static void write_data(FILE *out, const struct profile *profile, struct call_tree *tree,
		       u32 *of_trace, bool inverted)
{
	struct json json = { .out = out };
	u32 *ranks = rank_symbols(&profile->symbols);

	call_tree_link(tree, ranks);
	json_object(&json, NULL);
	write_words(&json, profile);
	json_bool(&json, "inverted", inverted);
	json_count(&json, "periodNs", profile->header.period_ns);
	json_threads(&json, profile);
	write_symbols(&json, &profile->symbols);
	write_widenings(&json, profile);

	u32 *numbers = write_nodes(&json, tree);

	write_times(&json, profile, of_trace, write_stacks(&json, profile, numbers, of_trace));
	json_end_object(&json);
	free(numbers);
	free(ranks);
}

/* The modules become one, so their imports go. */
static void write_script(FILE *out)
{
	for (const char *line = web_page_js, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (strncmp(line, "import ", strlen("import ")) != 0)
			fwrite(line, 1, end + 1 - line, out);
	}
}

int write_html(struct destination *dest, const struct profile *profile,
	       const struct report_options *options, struct error *err)
{
	struct tree_options shape = { .leaf_of_trace =
					      xcalloc(profile->traces.count, sizeof(u32)) };
	struct call_tree tree;

	call_tree_init(&tree);

	int result = call_tree_add(&tree, profile, &shape, err);

	if (!result) {
		const char *body = strstr(web_page_html, "</head>");
		const char *end = strstr(web_page_html, "</body>");

		fprintf(dest->out, "%.*s<style>\n%s</style>\n%.*s", (int)(body - web_page_html),
			web_page_html, web_page_css, (int)(end - body), body);
		fputs("<script id=\"data\" type=\"application/json\">", dest->out);
		write_data(dest->out, profile, &tree, shape.leaf_of_trace, options->inverted);
		fputs("</script>\n<script type=\"module\">\n", dest->out);
		write_script(dest->out);
		fprintf(dest->out, "</script>\n%s", end);
	}
	call_tree_deinit(&tree);
	free(shape.leaf_of_trace);
	return result;
}
