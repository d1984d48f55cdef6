// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/split.h"

#include <hrsampler/interpreter.h>

#include "base/units.h"
#include "output/summary.h"
#include "profile/split.h"

#define NUMBERS_WIDTH 50
#define TIME_WIDTH 11

static bool shows_time(const struct destination *dest)
{
	return !dest->width || dest->width >= 80;
}

static void print_row(struct destination *dest, const struct split *split,
		      const struct symbol *symbol, const struct activity_times *times)
{
	fprintf(dest->out, "%6.1f%%", percent_of(times->all_ns, split->total_ns));
	if (shows_time(dest))
		fprintf(dest->out, "%*s", TIME_WIDTH, format_duration(times->all_ns).text);
	for (int i = 0; i < ACTIVITIES; i++) {
		if (times->ns[i])
			fprintf(dest->out, " %4.0f%%", percent_of(times->ns[i], times->all_ns));
		else
			fputs("     -", dest->out);
	}
	fputs("  ", dest->out);
	destination_cell(
		dest, style_of_kind(SYMBOL_INTERPRETED), symbol->label,
		destination_room(dest, NUMBERS_WIDTH - (shows_time(dest) ? 0 : TIME_WIDTH)), false);
	fputc('\n', dest->out);
}

void print_split(struct destination *dest, const struct profile *profile, bool by_total,
		 size_t limit)
{
	struct split split;

	if (!profile->symbols.has_interpreted)
		return;
	split_build(&split, profile, by_total);
	if (split.rows.count) {
		fputc('\n', dest->out);
		destination_cell(dest, STYLE_BOLD, by_total ? "  Total" : "   Self", 0, false);
		destination_cell(dest, STYLE_BOLD, shows_time(dest) ? "       Time" : "", 0, false);
		destination_cell(dest, STYLE_BOLD, " Intrp Nativ   Sys    GC  Wait  ", 0, false);
		destination_cell(dest, STYLE_BOLD, profile->view->lines ? "Line" : "Function", 0,
				 false);
		fputc('\n', dest->out);
	}
	for (size_t i = 0; i < split.rows.count && (!limit || i < limit); i++) {
		const struct split_row *row = &split.rows.items[i];

		if (by_total || row->self.all_ns)
			print_row(dest, &split, row->symbol, by_total ? &row->total : &row->self);
	}
	split_free(&split);
}

int write_split(struct destination *dest, const struct profile *profile,
		const struct report_options *options, struct error *err)
{
	struct cautions cautions;

	if (!profile->symbols.has_interpreted)
		return fail(err, "there is no " HRS_RUNTIME_TITLES(
					 " or ") " code here to split the time of; use -f text");
	cautions_find(&cautions, profile);
	print_opening(dest, profile, &cautions);
	print_split(dest, profile, options->by_total, options->limit);
	cautions_free(&cautions);
	return 0;
}

static void json_times(struct json *json, const char *key, const struct activity_times *times)
{
	static const char *const keys[ACTIVITIES] = { "interpreted_ns", "native_ns", "system_ns",
						      "gc_ns", "waiting_ns" };

	json_object(json, key);
	for (int i = 0; i < ACTIVITIES; i++)
		json_count(json, keys[i], times->ns[i]);
	json_end_object(json);
}

void json_split(struct json *json, const struct profile *profile,
		const struct report_options *options)
{
	struct split split;

	if (!profile->symbols.has_interpreted)
		return;
	split_build(&split, profile, options->by_total);
	json_array(json, "split");
	for (size_t i = 0; i < split.rows.count && (!options->limit || i < options->limit); i++) {
		const struct split_row *row = &split.rows.items[i];

		json_object(json, NULL);
		json_string(json, "name", row->symbol->label);
		json_string(json, "file", row->symbol->source);
		json_times(json, "self", &row->self);
		json_times(json, "total", &row->total);
		json_end_object(json);
	}
	json_end_array(json);
	split_free(&split);
}
