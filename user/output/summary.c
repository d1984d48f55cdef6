// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/summary.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "profile/waits.h"
#include "recording/account.h"

#define IDLE_ROWS 5
#define UNNAMED_ROWS 10

char *summary_title(const struct profile *profile)
{
	const struct recording_header *header = &profile->header;
	const char *what = profile->view->latency ? "elapsed time" : mode_time_name(header->mode);
	char *title = profile->sources.count > 1 ?
			      xasprintf("%s of %zu recordings", what, profile->sources.count) :
			      xasprintf("%s of %s", what, header->target);

	title[0] = (char)toupper((u8)title[0]);
	return title;
}

char *summary_occasion(const struct profile *profile)
{
	const char *host = profile->header.host;

	array_for_each(source, &profile->sources) {
		if (source->host != profile->header.host)
			host = "several hosts";
	}
	/* That is what Linux calls a host without a name. */
	if (!strcmp(host, "(none)"))
		host = "";
	return xasprintf("%s from %s%s%s", format_duration(profile->span_ns).text,
			 format_date(profile->header.start_realtime_ns).text, *host ? " on " : "",
			 host);
}

char *summary_account(const struct profile *profile)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return xstrdup("");
	account_print(out, &profile->header, &profile->account);
	fclose(out);
	for (char *at = text; (at = strchr(at, '\n'));)
		*at = ' ';
	return text;
}

char *summary_selection(const struct profile *profile)
{
	if (profile->total.ns == profile->recorded_ns)
		return NULL;
	return xasprintf("The filters leave %s of %s (%.1f%%), in %s samples; shares are of that.",
			 format_duration(profile->total.ns).text,
			 format_duration(profile->recorded_ns).text,
			 percent_of(profile->total.ns, profile->recorded_ns),
			 format_count(profile->total.samples).text);
}

void print_opening(struct destination *dest, const struct profile *profile,
		   const struct cautions *cautions)
{
	char *title = summary_title(profile), *occasion = summary_occasion(profile);
	char *account = summary_account(profile), *selection = summary_selection(profile);
	const char *why_empty = account_why_empty(&profile->header, &profile->account);

	destination_wrap(dest, STYLE_BOLD, 0, "%s, %s", title, occasion);
	destination_wrap(dest, STYLE_PLAIN, 0, "%s", account);
	if (selection)
		destination_wrap(dest, STYLE_PLAIN, 0, "%s", selection);
	if (why_empty && !profile->traces.count)
		destination_wrap(dest, STYLE_YELLOW, 2, "! %s", why_empty);
	array_for_each(sentence, &cautions->sentences)
		destination_wrap(dest, STYLE_YELLOW, 2, "! %s", *sentence);
	free(title);
	free(occasion);
	free(account);
	free(selection);
}

void print_share(struct destination *dest, const struct tally *part, const struct tally *whole)
{
	fprintf(dest->out, "%6.1f%% ", percent_of(part->ns, whole->ns));
	destination_style(dest, STYLE_FAINT);
	fprintf(dest->out, "%5.1f", fmin(tally_error(part, whole), 100));
	destination_style(dest, STYLE_PLAIN);
}

static void print_thread_times(struct destination *dest, enum mode mode, const struct task *task)
{
	if (mode != MODE_OFFCPU)
		fprintf(dest->out, "%10s ", format_duration(task->ns[STATE_RUNNING]).text);
	if (mode != MODE_CPU)
		fprintf(dest->out, "%10s %10s ", format_duration(task_runnable_ns(task)).text,
			format_duration(task_waiting_ns(task)).text);
}

static void print_other_threads(struct destination *dest, const struct profile *profile,
				size_t from, size_t to, const char *what)
{
	struct task sum = { 0 };

	if (from >= to)
		return;
	for (size_t i = from; i < to; i++) {
		tally_add(&sum.all, &profile->tasks.items[i].all);
		for (u32 state = 0; state < STATE_COUNT; state++)
			sum.ns[state] += profile->tasks.items[i].ns[state];
	}
	print_thread_times(dest, profile->header.mode, &sum);
	fprintf(dest->out, "%16s (%s %s)\n", "", format_count(to - from).text, what);
}

void print_threads(struct destination *dest, const struct profile *profile, size_t limit)
{
	enum mode mode = profile->header.mode;
	size_t working = profile->tasks.count - profile->nr_idle;
	size_t shown = limit ? min_u64(limit, working) : profile->tasks.count;
	size_t used = 17 + 11 * (mode == MODE_CPU ? 1 : mode == MODE_WALL ? 3 : 2);

	destination_style(dest, STYLE_BOLD);
	fprintf(dest->out, "\n%s%s    PID     TID  Thread",
		mode != MODE_OFFCPU ? "   Running " : "",
		mode != MODE_CPU ? "  Runnable    Waiting " : "");
	destination_style(dest, STYLE_PLAIN);
	fputc('\n', dest->out);
	for (size_t i = 0; i < shown; i++) {
		const struct task *task = &profile->tasks.items[i];

		print_thread_times(dest, mode, task);
		fprintf(dest->out, "%7u %7u  ", task->pid, task->tid);
		destination_cell(dest, STYLE_PLAIN, task_label(task), destination_room(dest, used),
				 false);
		fputc('\n', dest->out);
	}
	print_other_threads(dest, profile, shown, working, "more");
	print_other_threads(dest, profile, max_u64(shown, working), profile->tasks.count, "idle");
}

static void print_wait(struct destination *dest, const struct wait_row *row, bool idle,
		       u64 whole_ns)
{
	char *who = idle ? xasprintf("%s%s: ", row->thread, row->mixed_names ? ", ..." : "") :
			   xstrdup("");
	char *place = xasprintf("%s%s", who, row->place);
	char kind[24];

	if (idle)
		fprintf(dest->out, "%7s", format_count(row->nr_threads).text);
	else
		fprintf(dest->out, "%6.1f%%", percent_of(row->tally.ns, whole_ns));
	fprintf(dest->out, " %10s  ", format_duration(row->tally.ns).text);
	snprintf(kind, sizeof(kind), "[%s]", state_name(row->state));
	destination_cell(dest, STYLE_CYAN, kind, max_u64(12, strlen(kind) + 1), true);
	destination_cell(dest, STYLE_PLAIN, place, destination_room(dest, 32), false);
	fputc('\n', dest->out);
	free(place);
	free(who);
}

static void print_waker(struct destination *dest, const struct wait_row *row, u64 whole_ns)
{
	destination_style(dest, STYLE_BOLD);
	fprintf(dest->out, "%6.1f%% %10s  ", percent_of(row->waker_ns, whole_ns),
		format_duration(row->waker_ns).text);
	destination_cell(dest, STYLE_BOLD, *row->waker ? row->waker : "[no waker]",
			 destination_room(dest, 21), false);
	fputs(":\n", dest->out);
}

void print_waits(struct destination *dest, const struct profile *profile, bool idle, u64 whole_ns,
		 size_t limit)
{
	bool by_waker = profile->view->wakers && !idle;
	size_t in_group = 0, left_out = 0;
	struct wait_table table;

	wait_table_build(&table, profile, idle);
	if (table.rows.count) {
		fputs(idle ? "" : "\n", dest->out);
		destination_cell(dest, STYLE_BOLD,
				 idle ? "Threads       Time  Wait        Where" :
					"  Share       Time  Wait        Where",
				 0, false);
		fputc('\n', dest->out);
	}
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct wait_row *row = &table.rows.items[i];

		if (by_waker && (!i || row[-1].waker != row->waker)) {
			print_waker(dest, row, whole_ns);
			in_group = 0;
		}
		if (!limit || in_group++ < limit)
			print_wait(dest, row, idle, whole_ns);
		else
			left_out++;
	}
	if (left_out)
		fprintf(dest->out, "%20s(%s more)\n", "", format_count(left_out).text);
	wait_table_free(&table);
}

static void print_unnamed(struct destination *dest, const struct cautions *cautions)
{
	size_t shown = min_u64(cautions->unnamed.count, UNNAMED_ROWS);

	fputc('\n', dest->out);
	destination_wrap(dest, STYLE_BOLD, 0, "   Self   Total  Files that lacked names");
	for (size_t i = 0; i < shown; i++) {
		const struct unnamed_file *unnamed = &cautions->unnamed.items[i];

		fprintf(dest->out, "%6.1f%% %6.1f%%  ",
			percent_of(unnamed->self_ns, cautions->total.ns),
			percent_of(unnamed->total_ns, cautions->total.ns));
		destination_cell(dest, STYLE_PLAIN, unnamed->file->dso.path,
				 destination_room(dest, 17), false);
		fputc('\n', dest->out);
		if (*unnamed->file->hint)
			destination_wrap(dest, STYLE_FAINT, 19, "%19s%s", "", unnamed->file->hint);
	}
	if (shown < cautions->unnamed.count)
		fprintf(dest->out, "%17s(%s more)\n", "",
			format_count(cautions->unnamed.count - shown).text);
}

void print_closing(struct destination *dest, const struct profile *profile,
		   const struct cautions *cautions)
{
	if (profile->nr_idle && !profile->has_only_tasks) {
		fputc('\n', dest->out);
		destination_wrap(
			dest, STYLE_PLAIN, 0,
			"Idle threads, which the shares above leave out (--idle counts them in):");
		print_waits(dest, profile, true, 0, IDLE_ROWS);
	}
	if (cautions->unnamed.count)
		print_unnamed(dest, cautions);
}

enum style style_of_kind(enum symbol_kind kind)
{
	static const enum style styles[SYMBOL_KINDS] = {
		[SYMBOL_KERNEL] = STYLE_YELLOW,	    [SYMBOL_JIT] = STYLE_GREEN,
		[SYMBOL_INTERPRETED] = STYLE_GREEN, [SYMBOL_WAIT] = STYLE_CYAN,
		[SYMBOL_RUNNABLE] = STYLE_CYAN,	    [SYMBOL_GC] = STYLE_MAGENTA,
		[SYMBOL_MARK] = STYLE_FAINT,	    [SYMBOL_THREAD] = STYLE_BOLD,
	};

	return styles[kind];
}

void json_recording(struct json *json, const struct profile *profile)
{
	const struct recording_header *header = &profile->header;
	bool complete = true;

	array_for_each(source, &profile->sources)
		complete &= source->recording->complete;
	json_bool(json, "complete", complete);
	json_string(json, "mode", mode_name(header->mode));
	json_string(json, "target", header->target);
	json_string(json, "host", header->host);
	json_string(json, "start", format_date(header->start_realtime_ns).text);
	json_number(json, "asked_hz", header->asked_hz);
	json_count(json, "period_ns", header->period_ns);
	json_object(json, "account");
	for (u32 i = 0; i < COUNTER_COUNT; i++)
		json_count(json, counter_name(i), profile->account.count[i]);
	json_end_object(json);
}

void json_threads(struct json *json, const struct profile *profile)
{
	json_array(json, "threads");
	array_for_each(task, &profile->tasks) {
		json_object(json, NULL);
		json_count(json, "pid", task->pid);
		json_count(json, "tid", task->tid);
		json_string(json, "name", task->name);
		json_string(json, "title", task->title ?: "");
		json_string(json, "host", task->host);
		json_count(json, "samples", task->all.samples);
		json_count(json, "running_ns", task->ns[STATE_RUNNING]);
		json_count(json, "runnable_ns", task_runnable_ns(task));
		json_count(json, "throttled_ns", task->ns[STATE_THROTTLED]);
		json_count(json, "waiting_ns", task_waiting_ns(task));
		json_bool(json, "idle", task->idle);
		json_bool(json, "tasks", task->is_parked);
		json_end_object(json);
	}
	json_end_array(json);
}

struct build_id_text format_build_id(const struct dso *dso)
{
	struct build_id_text out = { "" };

	for (size_t i = 0; i < dso->build_id_size; i++)
		snprintf(out.text + 2 * i, 3, "%02x", dso->build_id[i]);
	return out;
}
