// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/causes.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/blame.h"

#define LEAST_PERCENT 1
#define ROWS_TO_CHOOSE_FROM 200
#define NUMBERS_WIDTH 20
#define STACK_DEPTH 12
#define PLACE_DEPTH 4
#define WIDEST_WHO 44
#define WIDEST_OBJECT 36

/* All of these return text to be freed. */
static char *tell_who(const struct who *who, u32 count)
{
	char *name = text_fit(who->name, WIDEST_WHO), *text;

	if (count > 1)
		text = xasprintf("%s and %s more", name, format_count(count - 1).text);
	else if (who->are_several)
		text = xasprintf("%s and others", name);
	else
		text = xasprintf("%s (%u)", name, who->tid ?: who->pid);
	free(name);
	return text;
}

static const char *activity_of(const struct story *story)
{
	static const char *const by_end[CAUSE_KINDS] = {
		[CAUSE_TIMER] = "asleep",
		[CAUSE_DISK] = "waiting for the disk",
		[CAUSE_NETWORK] = "waiting for the network",
		[CAUSE_INTERRUPT] = "waiting for an interrupt",
		[CAUSE_DEADLOCK] = "in a deadlock",
		[CAUSE_RUNNING] = "running",
	};

	if (story->end == CAUSE_THREAD)
		return story->state == STATE_RUNNABLE ? "waiting for a CPU" :
							state_name(story->state);
	if (story->end == CAUSE_UNKNOWN)
		return story->state == STATE_COUNT ? "whose stack is not known" : "itself waiting";
	return by_end[story->end];
}

static char *tell_absent(const struct story *story, const char *who, u32 victim_pid)
{
	if (story->culprit.pid == victim_pid)
		return xasprintf("held up by %s, which --thread left out", who);
	if (story->culprit.are_several)
		return xasprintf("held up by %s, not recorded; -a would add them", who);
	return xasprintf("held up by %s, not recorded; -p %u or -a would add it", who,
			 story->culprit.pid);
}

static char *tell_story(const struct story *story, u32 victim_pid)
{
	static const char *const ends[CAUSE_KINDS] = {
		[CAUSE_TIMER] = "until a timer",
		[CAUSE_DISK] = "for the disk",
		[CAUSE_NETWORK] = "for the network",
		[CAUSE_INTERRUPT] = "for an interrupt",
		[CAUSE_UNKNOWN] = "for a cause that is not known",
	};

	if (!story->culprit.name)
		return xstrdup(ends[story->end] ?: "");

	char *who = tell_who(&story->culprit, 1), *text;
	char *via = story->via.name ? text_fit(story->via.name, WIDEST_WHO / 2) : NULL;
	char *share = story->place_percent < 90 ? xasprintf(" %.0f%%", story->place_percent) :
						  xstrdup("");

	if (story->end == CAUSE_NOT_RECORDED)
		text = tell_absent(story, who, victim_pid);
	else
		text = xasprintf("held up by %s%s%s, %s%s%s%s", who, via ? " through " : "",
				 via ?: "", activity_of(story), *story->place ? share : "",
				 *story->place ? " in " : "", story->place);
	free(who);
	free(via);
	free(share);
	return text;
}

static char *tell_wait(const char *who, enum state state, const char *object, const char *place)
{
	char *fitted = object ? text_fit(object, WIDEST_OBJECT) : NULL, *text;

	if (state == STATE_RUNNABLE || state == STATE_THROTTLED)
		text = xasprintf("%s: waiting for a CPU%s", who,
				 state == STATE_THROTTLED ? ", with its cgroup's quota spent" : "");
	else
		text = xasprintf("%s: %s%s%s%s%s", who, state_name(state), fitted ? " on " : "",
				 fitted ?: "", *place ? " in " : "", place);
	free(fitted);
	return text;
}

/* It frees the text. A place that is too long loses its outer calls, but for the innermost two. */
static void print_fitted(struct destination *dest, enum style style, size_t used, char *text)
{
	size_t room = destination_room(dest, used);
	char *second = strstr(text, " < ");

	for (char *cut = second, *next; cut && room && text_width(text) > room; cut = second) {
		while ((next = strstr(cut + 1, " < ")))
			cut = next;
		if (cut == second)
			break;
		*cut = '\0';
	}
	destination_cell(dest, style, text, room, false);
	fputc('\n', dest->out);
	free(text);
}

static void print_indented(struct destination *dest, int indent, char *text)
{
	fprintf(dest->out, "%*s", indent, "");
	print_fitted(dest, STYLE_PLAIN, indent, text);
}

static void print_heading(struct destination *dest, enum style style, char *text)
{
	fputc('\n', dest->out);
	print_fitted(dest, style, 0, text);
}

static const struct trace *origin_of(const struct profile *profile, const struct span *wait)
{
	return wait->trace == NO_TRACE ? NULL : &profile->causes->origins.items[wait->trace];
}

/* A filter may have left out some of its threads. */
static bool is_shown(const struct profile *profile, const struct deadlock *deadlock)
{
	array_for_each(wait, &deadlock->waits) {
		if (origin_of(profile, *wait) && origin_of(profile, *wait)->task != NO_TASK)
			return true;
	}
	return false;
}

static const struct trace *member_of(const struct profile *profile, const struct deadlock *deadlock,
				     size_t index)
{
	return &culprit_at(profile, deadlock->culprits[index % deadlock->waits.count])->trace;
}

/* Returns the lines that it took. */
static size_t print_deadlock(struct destination *dest, struct blame *blame,
			     const struct deadlock *deadlock, size_t lines)
{
	const struct profile *profile = blame->profile;
	size_t count = deadlock->waits.count, shown = min_u64(count, (lines - 2) / 2);

	if (shown < count)
		shown = (lines - 3) / 2;
	print_heading(
		dest, STYLE_RED,
		xasprintf("Deadlock: %s %s, from %s on, for %s", format_count(count).text,
			  count > 1 ? "threads wait for each other" : "thread waits for itself",
			  format_duration(deadlock->from_ns).text,
			  format_duration(deadlock->to_ns - deadlock->from_ns).text));
	for (size_t i = 0; i < shown; i++) {
		const struct trace *trace = member_of(profile, deadlock, i);
		struct who waiter = blame_who(profile, trace);
		struct who holder = blame_who(profile, member_of(profile, deadlock, i + 1));
		char *first = tell_who(&waiter, 1), *second = tell_who(&holder, 1);
		const char *object = deadlock->objects[i];

		print_indented(dest, 2,
			       xasprintf("%s waits for %s%s%s", first, second,
					 object ? ", on " : "", object ?: ""));
		print_indented(dest, 6, xstrdup(blame_place(blame, trace, STACK_DEPTH)));
		free(first);
		free(second);
	}
	if (shown < count)
		fprintf(dest->out, "  (%s more; -f json has all)\n",
			format_count(count - shown).text);
	return 2 + 2 * shown + (shown < count);
}

/* A pool that is short of work says only who sets the pace. */
static void print_row(struct destination *dest, const struct blame *blame,
		      const struct blame_row *row)
{
	char *who = tell_who(&row->victim, row->nr_threads);
	char *story = tell_story(&row->story, row->victim.pid);
	char *object = row->object ? xstrdup(row->object) : NULL;

	/* A variable's name is enough here. */
	if (object && strstr(object, " (0x"))
		*strstr(object, " (0x") = '\0';
	fprintf(dest->out, "%6.1f%% %10s  ", percent_of(row->ns, blame->total_ns),
		format_duration(row->ns).text);
	if (row->is_for_work) {
		print_fitted(dest, STYLE_PLAIN, NUMBERS_WIDTH,
			     xasprintf("%s threads wait for work, %s",
				       format_count(row->nr_threads).text, story));
	} else if (row->story.culprit.name) {
		print_fitted(dest, STYLE_PLAIN, NUMBERS_WIDTH,
			     tell_wait(who, row->state, object, row->place));
		print_indented(dest, NUMBERS_WIDTH + 2, xstrdup(story));
	} else {
		char *tagged = *story ? xasprintf("[%s] %s", cause_kind_name(row->story.end), who) :
					xstrdup(who);

		print_fitted(dest, STYLE_PLAIN, NUMBERS_WIDTH,
			     tell_wait(tagged, row->state, object, row->place));
		free(tagged);
	}
	free(who);
	free(story);
	free(object);
}

static void print_rows(struct destination *dest, const struct blame *blame, size_t lines)
{
	size_t used = 0;

	array_for_each(row, &blame->rows) {
		size_t needed = 1 + (row->story.culprit.name && !row->is_for_work) + (used ? 0 : 2);

		if (percent_of(row->ns, blame->total_ns) < LEAST_PERCENT ||
		    row->story.end == CAUSE_DEADLOCK ||
		    (row->is_for_work && !row->story.culprit.name))
			continue;
		if (used + needed > lines)
			break;
		if (!used)
			print_heading(
				dest, STYLE_BOLD,
				xasprintf("  Share       Time  Top causes of waiting%s",
					  blame->profile->view->causes ?
						  "" :
						  " (--causes follows them in every format)"));
		print_row(dest, blame, row);
		used += needed;
	}
}

void print_causes(struct destination *dest, const struct profile *profile, size_t lines)
{
	struct blame blame;

	if (!profile->causes)
		return;
	blame_build(&blame, profile, ROWS_TO_CHOOSE_FROM);
	array_for_each(deadlock, &profile->causes->deadlocks.all) {
		if (lines >= 5 && is_shown(profile, deadlock))
			lines -= print_deadlock(dest, &blame, deadlock, lines);
	}
	print_rows(dest, &blame, lines);
	blame_free(&blame);
}

void print_longest(struct destination *dest, const struct profile *profile)
{
	struct blame blame;

	if (!profile->causes || !profile->view->longest)
		return;
	blame_build(&blame, profile, 1);
	print_heading(dest, STYLE_BOLD, xstrdup("      Start     Length  The longest waits"));
	array_for_each(wait, &profile->causes->longest) {
		struct who victim = blame_who(profile, wait->trace);
		char *who = tell_who(&victim, 1);

		fprintf(dest->out, "%9.3f s %10s  ", (double)wait->from_ns / NS_PER_SEC,
			format_duration(wait->to_ns - wait->from_ns).text);
		print_fitted(dest, STYLE_PLAIN, NUMBERS_WIDTH + 4,
			     tell_wait(who, wait->trace->state, wait->object,
				       blame_place(&blame, wait->trace, PLACE_DEPTH)));
		free(who);
		if (!wait->causes.count)
			continue;

		struct story story = blame_story(&blame, &wait->causes);

		print_indented(dest, NUMBERS_WIDTH + 6, tell_story(&story, victim.pid));
	}
	blame_free(&blame);
}

static void json_who(struct json *json, const char *key, const struct who *who)
{
	if (!who->name) {
		json_literal(json, key, "null");
		return;
	}
	json_object(json, key);
	json_string(json, "name", who->name);
	json_count(json, "pid", who->pid);
	json_count(json, "tid", who->tid);
	json_bool(json, "and_others", who->are_several);
	json_end_object(json);
}

static void json_story(struct json *json, const struct story *story, u32 victim_pid)
{
	char *text = tell_story(story, victim_pid);

	json_object(json, "cause");
	json_string(json, "end",
		    story->end != CAUSE_THREAD ? cause_kind_name(story->end) :
		    story->culprit.name	       ? state_name(story->state) :
						 "none");
	json_who(json, "thread", &story->culprit);
	json_who(json, "through", &story->via);
	json_string(json, "where", story->place);
	json_string(json, "text", text);
	json_end_object(json);
	free(text);
}

static void json_wait(struct json *json, const struct who *who, enum state state,
		      const char *object, const char *place)
{
	json_who(json, "thread", who);
	json_string(json, "state", state_name(state));
	json_string(json, "object", object ?: "");
	json_string(json, "where", place);
}

static void json_deadlocks(struct json *json, struct blame *blame)
{
	const struct profile *profile = blame->profile;

	json_array(json, "deadlocks");
	array_for_each(deadlock, &profile->causes->deadlocks.all) {
		if (!is_shown(profile, deadlock))
			continue;
		json_object(json, NULL);
		json_count(json, "start_ns", deadlock->from_ns);
		json_count(json, "ns", deadlock->to_ns - deadlock->from_ns);
		json_array(json, "waits");
		for (size_t i = 0; i < deadlock->waits.count; i++) {
			const struct trace *trace = member_of(profile, deadlock, i);
			struct who who = blame_who(profile, trace);

			json_object(json, NULL);
			json_wait(json, &who, trace->state, deadlock->objects[i],
				  blame_place(blame, trace, SIZE_MAX));
			json_end_object(json);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void json_longest(struct json *json, struct blame *blame)
{
	json_array(json, "longest");
	array_for_each(wait, &blame->profile->causes->longest) {
		struct who who = blame_who(blame->profile, wait->trace);
		struct story story = wait->causes.count ? blame_story(blame, &wait->causes) :
							  (struct story){ .place = "" };

		json_object(json, NULL);
		json_count(json, "start_ns", wait->from_ns);
		json_count(json, "ns", wait->to_ns - wait->from_ns);
		json_wait(json, &who, wait->trace->state, wait->object,
			  blame_place(blame, wait->trace, PLACE_DEPTH));
		json_story(json, &story, who.pid);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_causes(struct json *json, const struct profile *profile, size_t limit)
{
	struct blame blame;

	if (!profile->causes)
		return;
	blame_build(&blame, profile, limit);
	json_deadlocks(json, &blame);
	json_array(json, "causes");
	array_for_each(row, &blame.rows) {
		json_object(json, NULL);
		json_count(json, "ns", row->ns);
		json_count(json, "threads", row->nr_threads);
		json_bool(json, "for_work", row->is_for_work);
		json_wait(json, &row->victim, row->state, row->object, row->place);
		json_story(json, &row->story, row->victim.pid);
		json_end_object(json);
	}
	json_end_array(json);
	json_longest(json, &blame);
	blame_free(&blame);
}
