// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/causes.h"

#include "output/stories.h"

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
	struct phrase phrase = tell_story(story, victim_pid);
	char *text = xasprintf("%s%s%s", phrase.head, *phrase.place ? " in " : "", phrase.place);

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
	free(phrase.head);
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
		if (!deadlock_is_shown(profile, deadlock))
			continue;
		json_object(json, NULL);
		json_count(json, "start_ns", deadlock->from_ns);
		json_count(json, "ns", deadlock->to_ns - deadlock->from_ns);
		json_array(json, "waits");
		for (size_t i = 0; i < deadlock->waits.count; i++) {
			const struct trace *trace = deadlock_member(profile, deadlock, i);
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

void json_blame(struct json *json, struct blame *blame)
{
	json_deadlocks(json, blame);
	json_array(json, "causes");
	array_for_each(row, &blame->rows) {
		json_object(json, NULL);
		json_count(json, "ns", row->ns);
		json_count(json, "threads", row->nr_threads);
		json_bool(json, "for_work", row->is_for_work);
		json_wait(json, &row->victim, row->state, row->object, row->place);
		json_story(json, &row->story, row->victim.pid);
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
	json_blame(json, &blame);
	json_longest(json, &blame);
	blame_free(&blame);
}
