// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/load.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "base/similar.h"
#include "profile/builds.h"
#include "profile/own_code.h"
#include "profile/latency.h"
#include "profile/parked.h"
#include "recording/account.h"

#define MAX_CHOICES 8
/* With what is needed to weigh it. */
#define BYTES_A_HELD_SAMPLE 160

/* The threads' names, PIDs or TIDs, for a message. To be freed. */
static char *list_threads(const struct profile *profile, enum filter filter)
{
	struct string_table choices = { 0 };
	char *list = xstrdup("");

	array_for_each(source, &profile->sources) {
		array_for_each(thread, &source->recording->threads) {
			char number[16];

			snprintf(number, sizeof(number), "%u",
				 filter == FILTER_PID ? thread->pid : thread->tid);
			string_table_add(&choices, filter == FILTER_THREAD ? thread->name : number);
		}
	}
	for (size_t i = 0; i < choices.strings.count && i <= MAX_CHOICES; i++) {
		char *longer = i < MAX_CHOICES ?
				       xasprintf("%s%s%.40s", list, i ? ", " : "",
						 choices.strings.items[i]) :
				       xasprintf("%s and more (hrsample info lists all)", list);

		free(list);
		list = longer;
	}
	string_table_free(&choices);
	return list;
}

static int explain_threads(const struct profile *profile, enum filter filter, struct error *err)
{
	const char *flag = filter == FILTER_PID ? "pid" : filter == FILTER_TID ? "tid" : "thread";
	char *list = list_threads(profile, filter);
	struct similar similar = { 0 };

	if (filter == FILTER_THREAD && profile->view->threads.count) {
		similar.typed = profile->view->threads.items[0];
		array_for_each(source, &profile->sources) {
			array_for_each(thread, &source->recording->threads)
				similar_offer(&similar, thread->name);
		}
	}
	if (similar_list(&similar))
		fail(err, "--thread matches no sample; did you mean %s?", similar.text);
	else
		fail(err, "--%s matches no sample; the recording has %s", flag, list);
	free(list);
	return -1;
}

static int explain_focus(const struct profile *profile, struct error *err)
{
	const char *text = profile->view->focus.text;
	struct similar similar = { .typed = text };

	array_for_each(symbol, &profile->symbols.symbols) {
		if (symbol_is_code(symbol))
			similar_offer(&similar, symbol->name);
	}
	if (similar_list(&similar))
		return fail(err, "--focus '%s' matches no function; did you mean %s?", text,
			    similar.text);
	return fail(err, "--focus '%s' matches no function; hrsample report --limit 0 lists them",
		    text);
}

static int explain_state(const struct profile *profile, struct error *err)
{
	if (profile->header.mode == MODE_WALL)
		return fail(err, "--state matches no sample; without it, the report shows which "
				 "states there are");
	return fail(err,
		    "--state matches no sample: a recording in %s mode holds %s; "
		    "record with --mode wall",
		    mode_name(profile->header.mode),
		    profile->header.mode == MODE_CPU ? "running time alone" : "waits alone");
}

static int explain_nothing_left(const struct profile *profile, struct error *err)
{
	u32 strict = ~profile->filters_passed;
	enum filter first = strict & -strict;

	if (first == FILTER_THREAD && parked_explain_filters(profile, err))
		return -1;
	if (first & (FILTER_PID | FILTER_TID | FILTER_THREAD))
		return explain_threads(profile, first, err);
	if (first == FILTER_CPU)
		return fail(err, "--cpu matches no sample; the host had CPUs 0 to %u",
			    (u32)max_u64(profile->header.nr_cpus, 1) - 1);
	if (first == FILTER_STATE)
		return explain_state(profile, err);
	if (first == FILTER_MIN_WAIT)
		return fail(err, "no wait is as long as --min-wait; give a shorter time");
	if (first == FILTER_TIME)
		return fail(err, "--time matches no sample; the recording lasts %s from %s",
			    format_duration(profile->span_ns).text,
			    format_date(profile->header.start_realtime_ns).text);
	/* Filters of stacks get their turn only if some sample passed all the others. */
	if (!(profile->filters_passed & ~(FILTER_FOCUS - 1)))
		return fail(err, "no sample passes all of the filters together; leave one out");
	if (first == FILTER_FOCUS)
		return explain_focus(profile, err);
	if (first == FILTER_IGNORE)
		return fail(err, "--ignore '%s' matches every stack; make it narrower",
			    profile->view->ignore.text);
	if (first == FILTER_SIDE)
		return fail(err, "no sample has %s frames; leave --%s-only out",
			    profile->view->user_only ? "user" : "kernel",
			    profile->view->user_only ? "user" : "kernel");
	return fail(err, "no sample passes all of the filters together; leave one out");
}

struct held_samples {
	struct sample *items;
	size_t count, capacity;
};

/* --latency weighs a sample by all others. */
static void hold_sample(struct profile *profile, struct held_samples *held,
			const struct sample *sample)
{
	profile->more_memory += BYTES_A_HELD_SAMPLE;
	if (profile_has_memory(profile))
		array_push(held, *sample);
}

static int check_mode(const struct profile *profile, struct error *err)
{
	const struct view *view = profile->view;

	if (view->latency && profile->header.mode == MODE_OFFCPU)
		return fail(err,
			    "--latency needs running time, and a recording in offcpu mode holds "
			    "waits alone; record with --mode wall");
	if ((view->causes || view->needs_causes || view->objects) &&
	    profile->header.mode == MODE_CPU)
		notice("a recording in cpu mode has no waits; record with --mode wall");
	return 0;
}

static void read_samples(struct profile *profile, u32 source, struct reader *reader)
{
	const struct recording *recording = reader_recording(reader);
	struct held_samples held = { 0 };
	struct stat file = { 0 };
	struct sample sample;

	stat(recording->path, &file);
	progress_step("Reading");
	for (u64 count = 0; !profile->too_large && reader_next(reader, &sample); count++) {
		if (profile->view->latency)
			hold_sample(profile, &held, &sample);
		else
			profile_add_sample(profile, source, &sample);
		if (count % 65536 == 0)
			progress_set(recording->size, file.st_size);
	}
	if (!profile->too_large)
		latency_reweigh(recording, held.items, held.count);
	for (size_t i = 0; i < held.count && !profile->too_large; i++)
		profile_add_sample(profile, source, &held.items[i]);
	profile->more_memory -= min_u64(profile->more_memory, held.count * BYTES_A_HELD_SAMPLE);
	array_free(&held);
	reader_trim(reader);
	if (recording->warning)
		notice("warning: %s", recording->warning);
}

/* All headers are read before any sample, and a day of rotated segments is many files. */
static void allow_open_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int read_all(struct loaded_profile *loaded, const char *const *paths, size_t count,
		    const struct view *view, struct error *err)
{
	struct profile *profile = &loaded->profile;

	*loaded = (struct loaded_profile){ 0 };
	profile_init(profile, view);
	allow_open_files();
	for (size_t i = 0; i < count; i++) {
		struct reader *reader = reader_open(paths[i], err);

		if (!reader)
			return -1;
		array_push(&loaded->readers, reader);
		if (profile_add_source(profile, reader_recording(reader), err))
			return -1;
	}
	if (check_mode(profile, err))
		return -1;
	for (size_t i = 0; i < count; i++)
		read_samples(profile, i, loaded->readers.items[i]);
	return 0;
}

static int finish_all(struct loaded_profile *loaded, size_t count, struct error *err)
{
	struct functions functions = { 0 };
	int result = 0;

	progress_step("Sorting");
	for (size_t i = 0; i < count; i++) {
		array_for_each(source, &loaded[i].profile.sources)
			functions_add(&functions, source->recording);
	}
	functions_resolve(&functions);
	for (size_t i = 0; i < count && !result; i++) {
		struct profile *profile = &loaded[i].profile;

		result = profile_finish(profile, &functions, err);
		if (!result && profile->recorded_ns && !profile->traces.count)
			result = explain_nothing_left(profile, err);
		result = result ?: own_code_check(profile, err);
	}
	functions_free(&functions);
	return result;
}

int profile_load(struct loaded_profile *loaded, const char *const *paths, size_t count,
		 const struct view *view, struct error *err)
{
	return read_all(loaded, paths, count, view, err) ?: finish_all(loaded, 1, err);
}

int profile_load_pair(struct loaded_profile loaded[2], const char *const *const paths[2],
		      const size_t counts[2], const struct view *view, struct error *err)
{
	loaded[1] = (struct loaded_profile){ 0 };
	for (size_t side = 0; side < 2; side++) {
		if (read_all(&loaded[side], paths[side], counts[side], view, err))
			return -1;
	}
	builds_reconcile(&loaded[0].profile, &loaded[1].profile);
	return finish_all(loaded, 2, err);
}

void loaded_profile_free(struct loaded_profile *loaded)
{
	profile_deinit(&loaded->profile);
	array_for_each(reader, &loaded->readers)
		reader_close(*reader);
	array_free(&loaded->readers);
}
