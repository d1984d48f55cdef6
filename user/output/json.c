// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/causes.h"
#include "output/parked.h"
#include "output/report.h"
#include "output/split.h"
#include "output/summary.h"
#include "profile/waits.h"

static void write_tally(struct json *json, const char *key, const struct tally *part,
			const struct tally *whole)
{
	json_object(json, key);
	json_count(json, "ns", part->ns);
	json_count(json, "samples", part->samples);
	json_number(json, "percent", percent_of(part->ns, whole->ns));
	json_number(json, "error", tally_error(part, whole));
	json_end_object(json);
}

static void write_rows(struct json *json, const struct profile *profile,
		       const struct report_options *options)
{
	struct table table;

	table_build(&table, profile, options->grouping);
	if (options->by_total)
		table_sort_by_total(&table);
	json_array(json, "rows");
	for (size_t i = 0; i < table.rows.count && (!options->limit || i < options->limit); i++) {
		const struct row *row = &table.rows.items[i];

		json_object(json, NULL);
		json_string(json, "name", row->name);
		json_string(json, "module", row->dso);
		json_string(json, "kind", symbol_kind_name(row->kind));
		write_tally(json, "self", &row->self, &table.total);
		write_tally(json, "total", &row->total, &table.total);
		json_end_object(json);
	}
	json_end_array(json);
	table_free(&table);
}

static void write_waits(struct json *json, const struct profile *profile, const struct tally *whole)
{
	struct wait_table table;

	wait_table_build(&table, profile, false);
	json_array(json, "waits");
	array_for_each(row, &table.rows) {
		json_object(json, NULL);
		json_string(json, "state", state_name(row->state));
		json_string(json, "where", row->place);
		json_string(json, "waker", row->waker);
		json_count(json, "threads", row->nr_threads);
		write_tally(json, "total", &row->tally, whole);
		json_end_object(json);
	}
	json_end_array(json);
	wait_table_free(&table);
}

static void write_cautions(struct json *json, const struct cautions *cautions)
{
	json_array(json, "cautions");
	array_for_each(sentence, &cautions->sentences)
		json_string(json, NULL, *sentence);
	json_end_array(json);
	json_array(json, "unnamed");
	array_for_each(unnamed, &cautions->unnamed) {
		json_object(json, NULL);
		json_string(json, "path", unnamed->file->dso.path);
		json_number(json, "self_percent", percent_of(unnamed->self_ns, cautions->total.ns));
		json_number(json, "total_percent",
			    percent_of(unnamed->total_ns, cautions->total.ns));
		json_string(json, "hint", unnamed->file->hint);
		json_end_object(json);
	}
	json_end_array(json);
}

int write_json(struct destination *dest, const struct profile *profile,
	       const struct report_options *options, struct error *err)
{
	struct json json = { .out = dest->out };
	struct cautions cautions;

	(void)err;
	cautions_find(&cautions, profile);
	json_object(&json, NULL);
	json_recording(&json, profile);
	json_count(&json, "total_ns", cautions.total.ns);
	json_count(&json, "samples", cautions.total.samples);
	json_count(&json, "idle_ns", profile->total.ns - cautions.total.ns);
	write_rows(&json, profile, options);
	json_split(&json, profile, options);
	write_waits(&json, profile, &cautions.total);
	json_causes(&json, profile, options->limit);
	json_threads(&json, profile);
	json_parked(&json, profile);
	write_cautions(&json, &cautions);
	json_end_object(&json);
	fputc('\n', dest->out);
	cautions_free(&cautions);
	return 0;
}
