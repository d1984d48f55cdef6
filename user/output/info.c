// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/info.h"

#include "base/text.h"
#include "output/summary.h"
#include "profile/cuts.h"
#include "recording/account.h"

#define LABEL_WIDTH 11
#define CUT_ROWS 10

struct part {
	enum counter counter;
	const char *text;
};

static const struct part stacks[] = {
	{ COUNT_COMPLETE, "complete" },
	{ COUNT_TRUNCATED, "truncated" },
	{ COUNT_EXEC_OR_EXIT, "inside exec or exit, without a user stack" },
	{ 0, NULL },
};

static const struct part paths[] = {
	{ COUNT_PATH_WALK, "walked in the module" },
	{ COUNT_PATH_COPY, "copied, and unwound by the tool" },
	{ COUNT_PATH_NONE, "had no user stack" },
	{ COUNT_PATH_DROPPED, "dropped: the ring was too full, or the thread had moved on" },
	{ 0, NULL },
};

static const struct part fallbacks[] = {
	{ COUNT_COPY_ASKED, "copies were asked for, or the module takes another format of table" },
	{ COUNT_COPY_NO_TABLE, "no table yet: a new process or file, or one past the cap" },
	{ COUNT_COPY_NO_RULE, "code without unwind information" },
	{ COUNT_COPY_COMPLEX_RULE, "a rule that the tables cannot express" },
	{ COUNT_COPY_BAD_STACK, "an unreadable stack, or one whose pointer did not rise" },
	{ COUNT_COPY_32_BIT, "32-bit code" },
	{ 0, NULL },
};

static void print_field(struct destination *dest, const char *label, const char *text)
{
	if (*text)
		destination_wrap(dest, STYLE_PLAIN, LABEL_WIDTH, "%-*s%s", LABEL_WIDTH, label,
				 text);
}

static void print_made_field(struct destination *dest, const char *label, char *text)
{
	print_field(dest, label, text);
	free(text);
}

static void print_parts(struct destination *dest, const char *label, const struct part *parts,
			const u64 *count)
{
	u64 all = count[COUNT_RUNNING_SAMPLES] + count[COUNT_WAIT_SAMPLES];

	for (; parts->text; parts++) {
		if (!count[parts->counter])
			continue;
		destination_wrap(dest, STYLE_PLAIN, LABEL_WIDTH + 19, "%-*s%5.1f%% %10s  %s",
				 LABEL_WIDTH, label, percent_of(count[parts->counter], all),
				 format_count(count[parts->counter]).text, parts->text);
		label = "";
	}
}

static void print_cuts(struct destination *dest, const struct profile *profile)
{
	struct cut_places places = cuts_find(profile);

	for (size_t i = 0; i < min_u64(places.count, CUT_ROWS); i++) {
		const struct cut_place *place = &places.items[i];
		/* A frame without a name is called by its file. */
		bool shows_file = *place->file && *place->function != '[';

		destination_wrap(
			dest, STYLE_PLAIN, LABEL_WIDTH + 19, "%-*s%5.1f%% %10s  %s%s%s: %s",
			LABEL_WIDTH, i ? "" : "Cut at", percent_of(place->ns, profile->total.ns),
			format_count(place->samples).text,
			*place->function ? place->function : "[no stack]", shows_file ? " in " : "",
			shows_file ? place->file : "", cut_text(place->reason));
	}
	if (places.count > CUT_ROWS)
		print_made_field(dest, "",
				 xasprintf("%19sand %s more; --json lists all", "",
					   format_count(places.count - CUT_ROWS).text));
	array_free(&places);
}

void write_info_text(struct destination *dest, const struct profile *profile)
{
	const struct recording *recording = profile->sources.items[0].recording;
	const struct recording_header *header = &profile->header;
	const char *why_empty = account_why_empty(header, &profile->account);
	const u64 *count = profile->account.count;
	char *path = text_clean(recording->path);

	print_made_field(dest, "File",
			 xasprintf("%s, %s, %s, format %u, by hrsample %s", path,
				   format_size(recording->size).text,
				   recording->complete ? "complete" : "incomplete",
				   recording->version, header->tool_version));
	free(path);
	print_field(dest, "Command", header->command_line);
	print_field(dest, "Target", header->target);
	for (u32 i = 0; i < recording->header.nr_labels; i++)
		print_field(dest, "Label", profile->sources.items[0].labels[i]);
	print_field(dest, "--thread", header->thread_filter);
	print_made_field(dest, "Host",
			 xasprintf("%s, Linux %s, %u CPU%s", header->host, header->kernel,
				   header->nr_cpus, header->nr_cpus == 1 ? "" : "s"));
	print_made_field(dest, "Time",
			 xasprintf("%s from %s", format_duration(count[COUNT_ELAPSED_NS]).text,
				   format_date(header->start_realtime_ns).text));
	print_made_field(dest, "Mode",
			 xasprintf("%s, at %s Hz %s jitter; capture %s; unwind %s; drained with %s",
				   mode_name(header->mode), format_rate(header->asked_hz).text,
				   header->jitter ? "with" : "without", header->capture,
				   header->unwind, header->drain));
	print_made_field(dest, "Account", summary_account(profile));
	if (count[COUNT_LONGEST_SAMPLE_NS])
		print_made_field(dest, "",
				 xasprintf("The longest sample took %s.",
					   format_duration(count[COUNT_LONGEST_SAMPLE_NS]).text));
	print_parts(dest, "Stacks", stacks, count);
	print_cuts(dest, profile);
	print_parts(dest, "Paths", paths, count);
	print_parts(dest, "Why copied", fallbacks, count);
	array_for_each(note, &profile->notes)
		print_field(dest, "Note", *note);
	if (profile->tasks.count)
		print_threads(dest, profile, 0);
	else if (why_empty)
		print_field(dest, "Note", why_empty);
}

static void json_unclean(struct json *json, const char *key, const char *text)
{
	char *clean = text_clean(text ? text : "");

	json_string(json, key, clean);
	free(clean);
}

static void json_cuts(struct json *json, const struct profile *profile)
{
	struct cut_places places = cuts_find(profile);

	json_array(json, "cuts");
	array_for_each(place, &places) {
		json_object(json, NULL);
		json_string(json, "function", place->function);
		json_string(json, "file", place->file);
		json_string(json, "reason", cut_name(place->reason));
		json_count(json, "samples", place->samples);
		json_count(json, "ns", place->ns);
		json_number(json, "percent", percent_of(place->ns, profile->total.ns));
		json_end_object(json);
	}
	json_end_array(json);
	array_free(&places);
}

void write_info_json(struct destination *dest, const struct profile *profile)
{
	const struct recording *recording = profile->sources.items[0].recording;
	const struct recording_header *header = &profile->header;
	struct json json = { .out = dest->out };

	json_object(&json, NULL);
	json_unclean(&json, "file", recording->path);
	json_count(&json, "size", recording->size);
	json_count(&json, "format_version", recording->version);
	json_string(&json, "tool_version", header->tool_version);
	json_recording(&json, profile);
	json_count(&json, "start_realtime_ns", header->start_realtime_ns);
	json_count(&json, "start_monotonic_ns", header->start_monotonic_ns);
	json_string(&json, "command_line", header->command_line);
	json_string(&json, "thread_filter", header->thread_filter);
	json_string(&json, "kernel", header->kernel);
	json_count(&json, "nr_cpus", header->nr_cpus);
	json_bool(&json, "jitter", header->jitter);
	json_string(&json, "unwind", header->unwind);
	json_string(&json, "capture", header->capture);
	json_string(&json, "drain", header->drain);
	json_array(&json, "labels");
	for (u32 i = 0; i < recording->header.nr_labels; i++)
		json_string(&json, NULL, profile->sources.items[0].labels[i]);
	json_end_array(&json);
	json_unclean(&json, "warning", recording->warning);
	json_array(&json, "notes");
	array_for_each(note, &profile->notes)
		json_string(&json, NULL, *note);
	json_end_array(&json);
	json_threads(&json, profile);
	json_cuts(&json, profile);
	json_array(&json, "modules");
	array_for_each(dso, &recording->dsos) {
		json_object(&json, NULL);
		json_unclean(&json, "path", dso->dso.path);
		json_string(&json, "build_id", format_build_id(&dso->dso).text);
		json_unclean(&json, "hint", dso->hint);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	fputc('\n', dest->out);
}
