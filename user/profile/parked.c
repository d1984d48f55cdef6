// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/parked.h"

#include <fnmatch.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/own_code.h"
#include "profile/tasks.h"

/* Mean waits beyond these are idleness, however long the recording is. */
#define LONGEST_WAIT_FOR_WORK_NS (5 * NS_PER_SEC)
#define LONGEST_WAIT_NS (30 * NS_PER_SEC)
#define MAX_CHOICES 6

char *labels_next(const char **lines)
{
	char *line, *clean;
	size_t length;

	if (!*lines || !**lines)
		return NULL;
	length = strcspn(*lines, "\n");
	line = xasprintf("%.*s", (int)length, *lines);
	*lines += length + ((*lines)[length] == '\n');
	clean = text_clean(line);
	free(line);
	return clean;
}

static bool label_matches(const char *glob, const char *label)
{
	return !strcmp(glob, label) || !fnmatch(glob, label, 0);
}

static bool has_label(const struct profile_input *source, const char *lines, const char *glob)
{
	bool found = false;

	for (u32 i = 0; i < source->recording->header.nr_labels; i++)
		found |= label_matches(glob, source->labels[i]);
	for (char *label; !found && (label = labels_next(&lines)); free(label))
		found = label_matches(glob, label);
	return found;
}

/* --latency divides the clock's time among threads. */
static bool refuses_tasks(const struct view *view)
{
	return view->no_tasks || (view->latency && !view->only_tasks);
}

u32 parked_check_thread(const struct profile *profile, const struct profile_input *source,
			const struct thread *thread)
{
	const struct view *view = profile->view;

	if (thread_is_tasks(thread) ? refuses_tasks(view) : view->only_tasks)
		return FILTER_THREAD;
	array_for_each(glob, &view->labels) {
		if (!has_label(source, thread->labels, *glob))
			return FILTER_THREAD;
	}
	return 0;
}

static int explain_labels(const struct profile *profile, struct error *err)
{
	struct string_table seen = { 0 };
	char *list = xstrdup("");

	array_for_each(source, &profile->sources) {
		for (u32 i = 0; i < source->recording->header.nr_labels; i++)
			string_table_add(&seen, source->labels[i]);
		array_for_each(thread, &source->recording->threads) {
			const char *lines = thread->labels;

			for (char *label; (label = labels_next(&lines)); free(label))
				string_table_add(&seen, label);
		}
	}
	for (size_t i = 0; i < seen.strings.count && i <= MAX_CHOICES; i++) {
		char *longer = i < MAX_CHOICES ? xasprintf("%s%s%.60s", list, i ? ", " : "",
							   seen.strings.items[i]) :
						 xasprintf("%s and more", list);

		free(list);
		list = longer;
	}
	fail(err, "--label%s matches no sample; the recording has %s",
	     profile->view->threads.count ? " with --thread" : "",
	     *list ? list :
		     "no labels, and a goroutine's are read only while it is parked, in wall or offcpu mode");
	free(list);
	string_table_free(&seen);
	return -1;
}

int parked_explain_filters(const struct profile *profile, struct error *err)
{
	if (profile->view->only_tasks && !profile->recorded_tasks_ns)
		return fail(err,
			    "--tasks matches no sample; parked goroutines and asyncio tasks are "
			    "recorded with --mode wall or offcpu");
	if (profile->view->labels.count)
		return explain_labels(profile, err);
	if (profile->view->no_tasks && profile->recorded_ns == profile->recorded_tasks_ns)
		return fail(err, "the recording holds nothing but tasks; leave --no-tasks out");
	return 0;
}

/* All waits of one group of tasks with one stack, in whichever state and recording. */
struct place {
	u64 ns;
	double wakes;
	bool has_own_code;
};

static bool is_held_up(const struct trace *trace)
{
	return trace->state == STATE_RUNNABLE || trace->state == STATE_LOCK_WAIT;
}

static bool is_idle(const struct place *place, const struct trace *trace, u64 length_ns)
{
	u64 longest_ns = LONGEST_WAIT_FOR_WORK_NS;

	if (is_held_up(trace))
		return false;
	if (trace->state == STATE_IO_WAIT || trace->state == STATE_SLEEP)
		longest_ns = LONGEST_WAIT_NS;
	return (double)place->ns > place->wakes * (double)min_u64(longest_ns, 2 * length_ns);
}

/*
 * A library keeps tasks of its own beside each request, to watch its connection or await its end. They
 * wait as long as the request does and say nothing more, unless the program is nearly all library.
 */
static void set_helpers_aside(struct profile *parked, const struct place *places,
			      const u32 *place_of_trace)
{
	u64 ns[2] = { 0 };

	for (size_t i = 0; i < parked->traces.count; i++) {
		const struct trace *trace = &parked->traces.items[i];

		ns[places[place_of_trace[i]].has_own_code] +=
			trace->is_idle_task ? 0 : trace->tally.ns;
	}
	for (size_t i = 0; i < parked->traces.count && ns[true] > ns[false] / 10; i++) {
		struct trace *trace = &parked->traces.items[i];

		trace->is_idle_task |= !places[place_of_trace[i]].has_own_code &&
				       !is_held_up(trace) &&
				       !(trace->flags & (SAMPLE_LOST | SAMPLE_TRUNCATED));
	}
}

static void find_idle(const struct profile *profile, struct profile *parked)
{
	u64 length_ns = min_u64(profile->covered_ns, profile->span_ns);
	u32 *place_of_trace = xcalloc(parked->traces.count, sizeof(u32));
	struct place *places = xcalloc(parked->traces.count, sizeof(*places));
	bool *own = own_code_find(profile);
	struct map numbers = { 0 };
	struct path path = { 0 };

	for (size_t i = 0; i < parked->traces.count; i++) {
		const struct trace *trace = &parked->traces.items[i];
		u64 key = trace->thread_site;
		bool has_own_code = false;

		profile_path(profile, trace, &path);
		array_for_each(number, &path.sites) {
			const struct site *site = &profile->symbols.sites.items[*number];

			/* A wait is often seen to end only once its task is runnable. */
			if (!symbol_is_code(symbol_at(&profile->symbols, *number)))
				continue;
			key = hash_u64(key) + ((u64)site->symbol << 32 | site->line);
			has_own_code |= own[site->symbol];
		}
		if (!map_get(&numbers, key))
			map_set(&numbers, key, numbers.count + 1);
		place_of_trace[i] = map_get(&numbers, key) - 1;
		places[place_of_trace[i]].ns += trace->tally.ns;
		places[place_of_trace[i]].wakes += trace->wakes;
		places[place_of_trace[i]].has_own_code = has_own_code;
	}
	for (size_t i = 0; i < parked->traces.count; i++)
		parked->traces.items[i].is_idle_task =
			is_idle(&places[place_of_trace[i]], &parked->traces.items[i], length_ns);
	set_helpers_aside(parked, places, place_of_trace);
	array_free(&path.sites);
	map_free(&numbers);
	free(own);
	free(places);
	free(place_of_trace);
}

/* Idle is relative: where nothing else goes on, or nothing else is shown, the hang is the answer. */
static void undo_idle_if_alone(const struct profile *profile, struct profile *parked)
{
	const u64 *count = profile->account.count;
	bool has_threads = profile->traces.count > parked->traces.count;
	u64 busy_ns = 0;

	array_for_each(trace, &parked->traces)
		busy_ns += trace->is_idle_task ? 0 : trace->tally.ns;
	if (has_threads ? busy_ns > profile->covered_ns / 20 ||
				  count[COUNT_CPU_NS] > count[COUNT_ELAPSED_NS] / 20 :
			  busy_ns)
		return;
	array_for_each(trace, &parked->traces)
		trace->is_idle_task = false;
}

void parked_set_apart(struct profile *profile)
{
	const struct view *view = profile->view;
	struct profile *parked = xcalloc(1, sizeof(*parked));
	bool *keeps;

	array_for_each(trace, &profile->traces) {
		if (trace_is_of_tasks(trace))
			array_push(&parked->traces, *trace);
	}
	if (!parked->traces.count) {
		if (profile->traces.count)
			profile->recorded_ns -= profile->recorded_tasks_ns;
		free(parked);
		return;
	}
	profile->parked = parked;
	profile->has_only_tasks = parked->traces.count == profile->traces.count;
	if (!view->include_idle) {
		find_idle(profile, parked);
		undo_idle_if_alone(profile, parked);
	}
	keeps = xcalloc(profile->traces.count, sizeof(*keeps));
	for (size_t i = 0, next = 0; i < profile->traces.count; i++) {
		struct trace *trace = &profile->traces.items[i];

		keeps[i] = view->keeps_tasks || !trace_is_beside_threads(profile, trace);
		if (trace_is_of_tasks(trace))
			trace->is_idle_task = parked->traces.items[next++].is_idle_task;
	}
	profile_keep_traces(profile, keeps);
	free(keeps);
	profile->recorded_ns = profile->has_only_tasks ?
				       profile->recorded_tasks_ns :
				       profile->recorded_ns - profile->recorded_tasks_ns;
	profile->threads_root = symbols_mark(&profile->symbols, SYMBOL_THREAD, "[threads]");
	profile->tasks_root = symbols_mark(&profile->symbols, SYMBOL_THREAD, TASKS_ROOT);
	profile->idle_tasks_root = symbols_mark(&profile->symbols, SYMBOL_THREAD, IDLE_TASKS_ROOT);
}

void parked_finish(struct profile *profile)
{
	struct profile *parked = profile->parked;
	typeof(profile->traces) traces;

	if (!parked)
		return;
	traces = parked->traces;
	*parked = *profile;
	parked->traces = traces;
	parked->events = (typeof(parked->events)){ 0 };
	parked->tasks = (typeof(parked->tasks)){ 0 };
	parked->total = (struct tally){ 0 };
	parked->nr_idle = 0;
	parked->parked = NULL;
	parked->causes = NULL;
	parked->has_only_tasks = true;
	parked->recorded_ns = profile->recorded_tasks_ns;
	array_for_each(trace, &parked->traces)
		tally_add_trace(&parked->total, &trace->tally);
	tasks_build(parked);
	/* That may have moved these two. */
	profile->symbols = parked->symbols;
	profile->titles = parked->titles;
}

bool parked_has_busy(const struct profile *profile)
{
	return profile->parked && profile->parked->nr_idle < profile->parked->tasks.count;
}

void parked_free(struct profile *profile)
{
	if (!profile->parked)
		return;
	array_free(&profile->parked->traces);
	array_free(&profile->parked->tasks);
	free(profile->parked);
	profile->parked = NULL;
}
