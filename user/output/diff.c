// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/diff.h"

#include "base/text.h"
#include "output/summary.h"
#include "recording/account.h"

static struct short_text format_ns(double ns)
{
	return format_duration((u64)fmin(fabs(ns), 1e19));
}

struct short_text format_change(double ns)
{
	struct short_text out = { "0" };

	if (fabs(ns) >= 500)
		snprintf(out.text, sizeof(out.text), "%c%.30s", ns < 0 ? '-' : '+',
			 format_ns(ns).text);
	return out;
}

char *diff_verdict(const struct comparison *comparison)
{
	const struct change *total = &comparison->total;
	const struct profile *before = comparison->profiles[0];
	const char *what = before->has_only_tasks ? "time of parked tasks" :
						    mode_time_name(before->header.mode);

	if (comparison->basis == BASIS_SHARE)
		return xasprintf(
			"Shares of %s are compared: B's times are scaled to A's total of %s.", what,
			format_ns(total->before_ns).text);
	return xasprintf(
		"Total %s %s: %s in A, %s in B, %+.1f%% +/- %.1f: %s.", what,
		comparison->basis == BASIS_RUN ? "of whole runs" : "with B scaled to A's length",
		format_ns(total->before_ns).text, format_ns(total->after_ns).text,
		100 * change_ns(total) / total->before_ns, 100 * total->error_ns / total->before_ns,
		!change_is_real(total) ? "within sampling error" :
		change_ns(total) > 0   ? "it grew" :
					 "it shrank");
}

char *diff_side_name(const struct profile *profile)
{
	char *first = text_clean(profile->sources.items[0].recording->path);

	if (profile->sources.count == 1)
		return first;

	char *name = xasprintf("%s and %zu more", first, profile->sources.count - 1);

	free(first);
	return name;
}

static void print_side(struct destination *dest, char letter, const struct profile *profile)
{
	char *path = diff_side_name(profile);
	char *occasion = summary_occasion(profile);

	destination_wrap(dest, STYLE_PLAIN, 3, "%c: %s, %s, %s; %s samples at %s Hz, %s lost",
			 letter, path, profile->header.target, occasion,
			 format_count(profile->total.samples).text,
			 format_rate(profile->header.asked_hz).text,
			 format_count(profile->account.count[COUNT_LOST_SAMPLES]).text);
	free(path);
	free(occasion);
}

static void print_change(struct destination *dest, const struct comparison *comparison,
			 const struct change *change, bool with_error)
{
	bool real = change_is_real(change), shares = comparison->basis == BASIS_SHARE;
	double to_percent = 100 / comparison->total.before_ns;

	destination_style(dest, !real		      ? STYLE_FAINT :
				change_ns(change) > 0 ? STYLE_RED :
							STYLE_BLUE);
	if (shares)
		fprintf(dest->out, " %+10.1f%c", change_ns(change) * to_percent, real ? ' ' : '~');
	else
		fprintf(dest->out, " %10s%c", format_change(change_ns(change)).text,
			real ? ' ' : '~');
	destination_style(dest, STYLE_PLAIN);
	if (with_error && shares)
		fprintf(dest->out, "%9.1f", change->error_ns * to_percent);
	else if (with_error)
		fprintf(dest->out, "%9s", format_ns(change->error_ns).text);
}

static void print_row(struct destination *dest, const struct comparison *comparison,
		      const struct change_row *row, bool wide)
{
	const struct change *self = &row->self_change;
	double to_percent = 100 / comparison->total.before_ns;
	char *name =
		row->has_namesake ? xasprintf("%s (%s)", row->name, row->dso) : xstrdup(row->name);
	bool has_self = row->self[0].ns || row->self[1].ns;

	if (!has_self)
		fprintf(dest->out, "%*s", wide ? 40 : 21, "");
	else if (wide && comparison->basis == BASIS_SHARE)
		fprintf(dest->out, "%8.1f%% %8.1f%%", self->before_ns * to_percent,
			self->after_ns * to_percent);
	else if (wide)
		fprintf(dest->out, "%9s %9s", format_ns(self->before_ns).text,
			format_ns(self->after_ns).text);
	if (has_self)
		print_change(dest, comparison, self, true);
	print_change(dest, comparison, &row->total_change, false);
	fputs("  ", dest->out);
	destination_cell(dest, style_of_kind(row->kind), name,
			 destination_room(dest, wide ? 54 : 35), false);
	fputc('\n', dest->out);
	free(name);
}

static size_t count_changed(const struct comparison *comparison)
{
	size_t count = 0;

	array_for_each(row, &comparison->rows)
		count += change_is_real(&row->self_change) || change_is_real(&row->total_change);
	return count;
}

static void print_changes(struct destination *dest, const struct comparison *comparison,
			  const struct report_options *options)
{
	size_t count = comparison->rows.count,
	       shown = options->limit ? min_u64(options->limit, count) : count;
	bool wide = !dest->width || dest->width >= 80;
	char *verdict = diff_verdict(comparison);

	destination_wrap(dest, STYLE_BOLD, 0, "%s", verdict);
	destination_wrap(
		dest, STYLE_PLAIN, 0,
		"%s of %s functions changed. ~ marks a change within sampling error, which allows "
		"for that many.",
		format_count(count_changed(comparison)).text, format_count(count).text);
	fputc('\n', dest->out);
	destination_cell(dest, STYLE_BOLD, wide ? "Self in A Self in B" : "", 0, false);
	destination_cell(dest, STYLE_BOLD, "     Change       +/- With calls   Function", 0, false);
	fputc('\n', dest->out);
	for (size_t i = 0; i < shown; i++)
		print_row(dest, comparison, &comparison->rows.items[i], wide);
	if (shown < count)
		fprintf(dest->out, "(%s more; --limit 0 shows all)\n",
			format_count(count - shown).text);
	free(verdict);
}

int write_diff_text(struct destination *dest, const struct comparison *comparison,
		    const struct report_options *options, struct error *err)
{
	(void)err;
	print_side(dest, 'A', comparison->profiles[0]);
	print_side(dest, 'B', comparison->profiles[1]);
	if (comparison->of_tasks) {
		print_changes(dest, comparison->of_tasks, options);
		fputs("\nThe threads, whose time holds none of that:\n", dest->out);
	}
	print_changes(dest, comparison, options);
	return 0;
}

static void json_change(struct json *json, const char *key, const struct comparison *comparison,
			const struct change *change)
{
	json_object(json, key);
	json_number(json, "a_ns", round(change->before_ns));
	json_number(json, "b_ns", round(change->after_ns));
	json_number(json, "change_ns", round(change_ns(change)));
	json_number(json, "error_ns", round(change->error_ns));
	json_number(json, "change_percent", 100 * change_ns(change) / comparison->total.before_ns);
	json_bool(json, "significant", change_is_real(change));
	json_end_object(json);
}

static void json_changes(struct json *json, const struct comparison *comparison,
			 const struct report_options *options)
{
	json_number(json, "scale", comparison->scale);
	json_change(json, "total", comparison, &comparison->total);
	json_array(json, "rows");
	for (size_t i = 0; i < comparison->rows.count && (!options->limit || i < options->limit);
	     i++) {
		const struct change_row *row = &comparison->rows.items[i];

		json_object(json, NULL);
		json_string(json, "name", row->name);
		json_string(json, "module", row->dso);
		json_string(json, "kind", symbol_kind_name(row->kind));
		json_change(json, "self", comparison, &row->self_change);
		json_change(json, "total", comparison, &row->total_change);
		json_end_object(json);
	}
	json_end_array(json);
}

int write_diff_json(struct destination *dest, const struct comparison *comparison,
		    const struct report_options *options, struct error *err)
{
	static const char *const bases[] = { "run", "second", "share" };
	struct json json = { .out = dest->out };

	(void)err;
	json_object(&json, NULL);
	for (u32 side = 0; side < 2; side++) {
		json_object(&json, side ? "b" : "a");
		json_recording(&json, comparison->profiles[side]);
		json_end_object(&json);
	}
	json_string(&json, "per", bases[comparison->basis]);
	json_changes(&json, comparison, options);
	if (comparison->of_tasks) {
		json_object(&json, "tasks");
		json_changes(&json, comparison->of_tasks, options);
		json_end_object(&json);
	}
	json_end_object(&json);
	fputc('\n', dest->out);
	return 0;
}
