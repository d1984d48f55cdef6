// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/stories.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define WIDEST_WHO 44
#define WIDEST_OBJECT 50

/* A title's first words say who it is, and the last what it was doing at some time. */
static char *fit_name(const char *name)
{
	char *words = xstrdup(name), *space, *fitted;

	while (text_width(words) > WIDEST_WHO && (space = strrchr(words, ' ')) > strchr(words, ' '))
		*space = '\0';
	fitted = text_fit(words, WIDEST_WHO);
	free(words);
	return fitted;
}

char *tell_who(const struct who *who, u32 count)
{
	char *name = fit_name(who->name), *text;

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

struct phrase tell_story(const struct story *story, u32 victim_pid)
{
	static const char *const ends[CAUSE_KINDS] = {
		[CAUSE_TIMER] = "until a timer",
		[CAUSE_DISK] = "for the disk",
		[CAUSE_NETWORK] = "for the network",
		[CAUSE_INTERRUPT] = "for an interrupt",
		[CAUSE_UNKNOWN] = "for a cause that is not known",
	};

	if (!story->culprit.name)
		return (struct phrase){ xstrdup(ends[story->end] ?: ""), "" };

	char *who = tell_who(&story->culprit, 1), *text;
	char *via = story->via.name && text_width(who) <= WIDEST_WHO / 2 ?
			    text_fit(story->via.name, WIDEST_WHO / 2) :
			    NULL;
	char *share = story->place_percent < 90 ? xasprintf(" %.0f%%", story->place_percent) :
						  xstrdup("");

	if (story->end == CAUSE_NOT_RECORDED)
		text = tell_absent(story, who, victim_pid);
	else
		text = xasprintf("held up by %s%s%s, %s%s", who, via ? " through " : "", via ?: "",
				 activity_of(story), *story->place ? share : "");
	free(who);
	free(via);
	free(share);
	return (struct phrase){ text, story->place };
}

struct phrase tell_wait(const char *who, enum state state, const char *object, const char *place)
{
	char *fitted = object ? text_fit(object, WIDEST_OBJECT) : NULL, *text;

	if (state == STATE_RUNNABLE || state == STATE_THROTTLED)
		text = xasprintf("%s: waiting for a CPU%s", who,
				 state == STATE_THROTTLED ? ", with its cgroup's quota spent" : "");
	else
		text = xasprintf("%s: %s%s%s", who, state_name(state), fitted ? " on " : "",
				 fitted ?: "");
	free(fitted);
	return (struct phrase){ text, place };
}
