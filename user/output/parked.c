// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/parked.h"

#include "base/clock.h"
#include "base/text.h"
#include "output/summary.h"
#include "profile/parked_waits.h"

#define NUMBERS_WIDTH 34
#define LEAST_PERCENT 0.5 /* of a row, where lines are short */
#define IDLE_ROWS 5
#define WIDEST_NAME 300
#define WIDEST_LIST 400

static double mean_tasks(const struct profile *parked, u64 ns)
{
	return (double)ns / (double)max_u64(parked->covered_ns, 1);
}

static struct short_text format_tasks(const struct profile *parked, u64 ns)
{
	double mean = mean_tasks(parked, ns);
	struct short_text text = format_count((u64)fmin(mean + 0.5, 1e18));

	if (mean < 99.95)
		snprintf(text.text, sizeof(text.text), "%.1f", mean);
	return text;
}

/* A crowd's time soon outgrows its column. */
static struct short_text format_time(u64 ns)
{
	struct short_text text = format_duration(ns);

	if (ns >= 10000 * NS_PER_SEC)
		snprintf(text.text, sizeof(text.text), "%.1f h", (double)ns / 3600e9);
	return text;
}

/* Takes over the place, and adds the function on one side if that fits. */
static char *widen(char *place, const struct symbol *symbol, bool is_callee, size_t width)
{
	char *wider;

	if (!symbol || text_width(place) + strlen(" < ") + text_width(symbol->name) > width)
		return place;
	wider = xasprintf("%s < %s", is_callee ? symbol->name : place,
			  is_callee ? place : symbol->name);
	free(place);
	return wider;
}

/* "Lock < refresh (cache.go:14) < handler". To be freed. */
static char *where(const struct profile *parked, const struct parked_wait *row, size_t width)
{
	const struct symbol *symbol;
	char *place;

	if (!row->site)
		return xstrdup(row->state == STATE_LOST_WAIT ? LOST_LABEL : "[truncated]");
	symbol = &parked->symbols.symbols.items[row->site->symbol];
	place = *row->site->source && row->site->line ?
			xasprintf("%s (%s:%u)", symbol->name, text_basename(row->site->source),
				  row->site->line) :
			xstrdup(symbol->label);
	return widen(widen(place, row->caller, false, width), row->callee, true, width);
}

static size_t room_after(const struct destination *dest, size_t used)
{
	return dest->width ? destination_room(dest, used) : WIDEST_NAME;
}

/* Takes over the text. */
static void print_line(struct destination *dest, enum style style, char *text)
{
	destination_cell(dest, style, text, dest->width, false);
	fputc('\n', dest->out);
	free(text);
}

static void print_rows(struct destination *dest, const struct profile *parked,
		       const struct parked_wait *rows, size_t count, const struct tally *whole)
{
	size_t kind_width = 0, room;

	for (size_t i = 0; i < count; i++)
		kind_width =
			max_u64(kind_width, strlen(state_name(rows[i].state)) + strlen("[]  "));
	room = room_after(dest, NUMBERS_WIDTH + kind_width);
	print_line(dest, STYLE_BOLD,
		   xasprintf("%13s       Time   Tasks  %-*sWhere", whole ? "Share   +/-" : "",
			     (int)kind_width, "Wait"));
	for (const struct parked_wait *row = rows; row < rows + count; row++) {
		char *place = where(parked, row, room), kind[32];

		if (whole)
			print_share(dest, &row->tally, whole);
		fprintf(dest->out, "%*s %7s  ", whole ? 11 : 24, format_time(row->tally.ns).text,
			format_tasks(parked, row->tally.ns).text);
		snprintf(kind, sizeof(kind), "[%s]", state_name(row->state));
		destination_cell(dest, STYLE_CYAN, kind, kind_width, true);
		destination_cell(dest, STYLE_PLAIN, place, room, false);
		fputc('\n', dest->out);
		free(place);
	}
}

/* "Labels: route=/cart 75%, route=/ 25%", as far as one line holds it unless it may wrap. */
static void print_parts(struct destination *dest, const char *heading,
			const struct parked_parts *parts, u64 whole_ns, bool wraps)
{
	size_t width = wraps || !dest->width ? WIDEST_LIST : dest->width, shown = 0;
	char *text = xstrdup(heading);

	for (; shown < parts->count; shown++) {
		char *name = text_fit(parts->items[shown].text, WIDEST_NAME);
		char *longer = xasprintf("%s%s %s %.0f%%", text, shown ? "," : "", name,
					 percent_of(parts->items[shown].ns, whole_ns));
		bool fits = !shown || text_width(longer) + strlen(", ...") <= width;

		free(name);
		free(fits ? text : longer);
		if (!fits)
			break;
		text = longer;
	}
	if (shown && wraps)
		destination_wrap(dest, STYLE_PLAIN, 2, "%s%s", text,
				 shown < parts->count ? ", ..." : "");
	else if (shown)
		print_line(dest, STYLE_PLAIN,
			   xasprintf("%s%s", text, shown < parts->count ? ", ..." : ""));
	free(text);
}

static void print_idle(struct destination *dest, const struct profile *parked,
		       const struct parked_waits *waits, bool has_room)
{
	const struct parked_wait *rows = waits->rows.items + waits->nr_busy;
	char *place;

	if (has_room) {
		destination_wrap(
			dest, STYLE_PLAIN, 0,
			"Idle tasks and libraries' helpers, which the shares leave out (--idle counts them in):");
		print_rows(dest, parked, rows,
			   min_u64(waits->rows.count - waits->nr_busy, IDLE_ROWS), NULL);
		return;
	}
	place = where(parked, rows, 0);
	print_line(dest, STYLE_PLAIN,
		   xasprintf("Left out unless --idle: %s idle or a library's, most in %s",
			     format_tasks(parked, waits->idle_ns).text, place));
	free(place);
}

static size_t rows_to_show(const struct parked_waits *waits, size_t lines)
{
	size_t others = 5 + !!waits->labels.count + !!waits->idle_ns, count = 0;
	size_t room = max_u64(lines, FEWEST_PARKED_LINES) - others;

	if (!lines)
		return waits->nr_busy;
	while (count < min_u64(waits->nr_busy, room) &&
	       (!count ||
		percent_of(waits->rows.items[count].tally.ns, waits->total.ns) >= LEAST_PERCENT))
		count++;
	return count + 1 == waits->nr_busy ? waits->nr_busy : count;
}

void print_parked(struct destination *dest, const struct profile *profile, size_t lines)
{
	const struct profile *parked = profile->parked;
	bool is_roomy = !lines || lines >= ROOMY_PARKED_LINES;
	struct parked_waits waits;
	size_t count;
	u64 rest_ns;

	if (!parked)
		return;
	parked_waits_build(&waits, parked);
	count = rows_to_show(&waits, lines);
	rest_ns = waits.total.ns;
	fputc('\n', dest->out);
	print_line(dest, STYLE_BOLD,
		   !count ? xstrdup("Parked tasks: all were idle") :
			    xasprintf("Parked tasks: %s at a time, %s in all%s",
				      format_tasks(parked, waits.total.ns).text,
				      format_time(waits.total.ns).text,
				      profile->has_only_tasks ?
					      "" :
					      "; none of it is in the threads' time below"));
	if (count)
		print_rows(dest, parked, waits.rows.items, count, &waits.total);
	for (size_t i = 0; i < count; i++)
		rest_ns -= waits.rows.items[i].tally.ns;
	if (count < waits.nr_busy)
		fprintf(dest->out, "%6.1f%%%17s%10s(%s more)\n",
			percent_of(rest_ns, waits.total.ns), format_time(rest_ns).text, "",
			format_count(waits.nr_busy - count).text);
	print_parts(dest, "They are:", &waits.names, waits.total.ns, is_roomy);
	print_parts(dest, "Labels:", &waits.labels, waits.total.ns, is_roomy);
	if (waits.idle_ns)
		print_idle(dest, parked, &waits, is_roomy);
	parked_waits_free(&waits);
}

void notice_tasks_left_out(const struct profile *profile)
{
	if (profile->parked && !profile->has_only_tasks)
		notice("this format holds the threads alone; --tasks gives the parked tasks instead");
}

static void json_parts(struct json *json, const char *key, const struct parked_parts *parts,
		       u64 whole_ns)
{
	json_array(json, key);
	array_for_each(part, parts) {
		json_object(json, NULL);
		json_string(json, "name", part->text);
		json_count(json, "ns", part->ns);
		json_number(json, "percent", percent_of(part->ns, whole_ns));
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_wait(struct json *json, const struct profile *parked,
		      const struct parked_wait *row, const struct tally *whole)
{
	char *place = where(parked, row, SIZE_MAX);

	json_object(json, NULL);
	json_string(json, "state", state_name(row->state));
	json_string(json, "where", place);
	json_string(json, "function",
		    row->site ? parked->symbols.symbols.items[row->site->symbol].name : "");
	json_string(json, "file", row->site ? row->site->source : "");
	json_count(json, "line", row->site ? row->site->line : 0);
	json_bool(json, "idle", row->is_idle);
	json_count(json, "ns", row->tally.ns);
	json_number(json, "mean_tasks", mean_tasks(parked, row->tally.ns));
	json_number(json, "percent", row->is_idle ? 0 : percent_of(row->tally.ns, whole->ns));
	json_number(json, "error", row->is_idle ? 0 : tally_error(&row->tally, whole));
	json_end_object(json);
	free(place);
}

void json_parked(struct json *json, const struct profile *profile)
{
	struct parked_waits waits;

	if (!profile->parked) {
		json_literal(json, "tasks", "null");
		return;
	}
	parked_waits_build(&waits, profile->parked);
	json_object(json, "tasks");
	json_count(json, "total_ns", waits.total.ns);
	json_count(json, "idle_ns", waits.idle_ns);
	json_array(json, "waits");
	array_for_each(row, &waits.rows)
		json_wait(json, profile->parked, row, &waits.total);
	json_end_array(json);
	json_parts(json, "names", &waits.names, waits.total.ns);
	json_parts(json, "labels", &waits.labels, waits.total.ns);
	json_end_object(json);
	parked_waits_free(&waits);
}
