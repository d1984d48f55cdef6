// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/causes.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/stories.h"

#define LEAST_PERCENT 1
#define ROWS_TO_CHOOSE_FROM 200
#define NUMBERS_WIDTH 20
#define STACK_DEPTH 12
#define CALLER " < "

/* Of the innermost calls of a place that fit, but two at least. */
static size_t length_to_show(const char *place, size_t room)
{
	const char *end = place;

	for (int calls = 0; *end; calls++) {
		const char *next = strstr(end + 1, CALLER) ?: place + strlen(place);

		if (calls >= 2 && (size_t)(next - place) > room)
			break;
		end = next;
	}
	return end - place;
}

static size_t room_after(const struct destination *dest, size_t used)
{
	return dest->width ? earlier_by(dest->width, used) : SIZE_MAX;
}

/* A place gets a line of its own if more of it then shows than its innermost two calls. */
static bool needs_two_lines(const struct destination *dest, size_t indent, struct phrase phrase)
{
	size_t room = room_after(dest, indent + text_width(phrase.head) + strlen(" in "));
	size_t length = length_to_show(phrase.place, room);

	return length > room || (phrase.place[length] && length == length_to_show(phrase.place, 0));
}

/* It frees the text. */
static void end_line(struct destination *dest, enum style style, size_t indent, char *text)
{
	destination_cell(dest, style, text, destination_room(dest, indent), false);
	fputc('\n', dest->out);
	free(text);
}

static void print_place(struct destination *dest, size_t indent, const char *lead,
			const char *place)
{
	size_t length = length_to_show(place, room_after(dest, indent + text_width(lead)));

	end_line(dest, STYLE_PLAIN, indent, xasprintf("%s%.*s", lead, (int)length, place));
}

/* The line has got as far as the indent. It frees the phrase. */
static void print_phrase(struct destination *dest, size_t indent, struct phrase phrase)
{
	char *lead;

	if (!*phrase.place) {
		end_line(dest, STYLE_PLAIN, indent, phrase.head);
	} else if (needs_two_lines(dest, indent, phrase)) {
		end_line(dest, STYLE_PLAIN, indent, phrase.head);
		fprintf(dest->out, "%*s", (int)indent + 2, "");
		print_place(dest, indent + 2, "in ", phrase.place);
	} else {
		lead = xasprintf("%s in ", phrase.head);
		print_place(dest, indent, lead, phrase.place);
		free(lead);
		free(phrase.head);
	}
}

static void print_indented(struct destination *dest, size_t indent, struct phrase phrase)
{
	fprintf(dest->out, "%*s", (int)indent, "");
	print_phrase(dest, indent, phrase);
}

static void print_heading(struct destination *dest, enum style style, char *text)
{
	fputc('\n', dest->out);
	end_line(dest, style, 0, text);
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
		const struct trace *trace = deadlock_member(profile, deadlock, i);
		struct who waiter = blame_who(profile, trace);
		struct who holder = blame_who(profile, deadlock_member(profile, deadlock, i + 1));
		char *first = tell_who(&waiter, 1), *second = tell_who(&holder, 1);
		const char *object = deadlock->objects[i];

		fputs("  ", dest->out);
		end_line(dest, STYLE_PLAIN, 2,
			 xasprintf("%s waits for %s%s%s", first, second, object ? ", on " : "",
				   object ?: ""));
		fputs("    ", dest->out);
		print_place(dest, 4, "in ", blame_place(blame, trace, STACK_DEPTH));
		free(first);
		free(second);
	}
	if (shown < count)
		fprintf(dest->out, "  (%s more; -f json has all)\n",
			format_count(count - shown).text);
	return 2 + 2 * shown + (shown < count);
}

/* Returns how many. A pool that is short of work says only who sets the pace. */
static size_t tell_row(const struct blame_row *row, struct phrase phrases[2])
{
	struct phrase story = tell_story(&row->story, row->victim.pid);
	char *who = tell_who(&row->victim, row->nr_threads);
	char *object = row->object ? xstrdup(row->object) : NULL, *tagged;
	size_t count = 1;

	/* A variable's name is enough here. */
	if (object && strstr(object, " (0x"))
		*strstr(object, " (0x") = '\0';
	tagged = row->story.culprit.name || !*story.head ?
			 xstrdup(who) :
			 xasprintf("[%s] %s", cause_kind_name(row->story.end), who);
	if (row->is_for_work)
		phrases[0] =
			(struct phrase){ xasprintf("%s threads wait for work, %s",
						   format_count(row->nr_threads).text, story.head),
					 story.place };
	else
		phrases[0] = tell_wait(tagged, row->state, object, row->place);
	if (row->story.culprit.name && !row->is_for_work)
		phrases[count++] = story;
	else
		free(story.head);
	free(who);
	free(tagged);
	free(object);
	return count;
}

static void print_rows(struct destination *dest, const struct blame *blame, size_t lines)
{
	size_t used = 0;

	array_for_each(row, &blame->rows) {
		if (percent_of(row->ns, blame->total_ns) < LEAST_PERCENT ||
		    row->story.end == CAUSE_DEADLOCK ||
		    (row->is_for_work && !row->story.culprit.name))
			continue;

		struct phrase phrases[2];
		size_t count = tell_row(row, phrases), needed = used ? 0 : 2;

		for (size_t i = 0; i < count; i++)
			needed += 1 + (*phrases[i].place &&
				       needs_two_lines(dest, NUMBERS_WIDTH, phrases[i]));
		if (used + needed > lines) {
			while (count--)
				free(phrases[count].head);
			break;
		}
		if (!used)
			print_heading(
				dest, STYLE_BOLD,
				xasprintf("  Share       Time  Top causes of waiting%s",
					  blame->profile->view->causes ?
						  "" :
						  " (--causes follows them in every format)"));
		fprintf(dest->out, "%6.1f%% %10s  ", percent_of(row->ns, blame->total_ns),
			format_duration(row->ns).text);
		for (size_t i = 0; i < count; i++)
			(i ? print_indented : print_phrase)(dest, NUMBERS_WIDTH, phrases[i]);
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
		if (lines >= 5 && deadlock_is_shown(profile, deadlock))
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
		print_phrase(dest, NUMBERS_WIDTH + 4,
			     tell_wait(who, wait->trace->state, wait->object,
				       blame_place(&blame, wait->trace, PLACE_DEPTH)));
		free(who);
		if (!wait->causes.count)
			continue;

		struct story story = blame_story(&blame, &wait->causes);

		print_indented(dest, NUMBERS_WIDTH + 4, tell_story(&story, victim.pid));
	}
	blame_free(&blame);
}
