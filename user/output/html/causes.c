// SPDX-License-Identifier: GPL-2.0-or-later
/* What each of the page's waits was on, and who held it up from moment to moment. */
#include "base/clock.h"
#include "base/text.h"
#include "output/causes.h"
#include "output/html/page.h"
#include "profile/blame.h"

#define MAX_ROWS 1000

/* A stretch of a wait with one holder, and in one row of the table of causes. */
struct stretch {
	u64 ns;
	u32 row, thread; /* plus 1, or 0 for none */
	u32 label;
};

struct teller {
	struct json *json;
	const struct profile *profile;
	struct blame blame;
	struct map task_of, label_of_culprit, label_of_object;
	struct string_table labels; /* number 0 is "" */
	ARRAY(struct stretch) stretches;
};

static u64 key_of_thread(const char *host, u32 pid, u32 tid)
{
	return hash_u64((uintptr_t)host) + ((u64)pid << 32 | tid);
}

/* Takes over the text. */
static u32 add_label(struct teller *teller, char *text)
{
	u32 label = string_table_add(&teller->labels, text);

	free(text);
	return label;
}

/* The page follows a chain from thread to thread by itself, so only its first link is told. */
static void name_holder(struct teller *teller, const struct cause *cause, struct stretch *stretch)
{
	const struct profile *profile = teller->profile;
	const struct culprit *culprit = culprit_at(profile, cause->culprit);
	u64 key = (u64)cause->culprit << 8 | (culprit->has_sample ? 0 : cause->end);

	if (!cause->culprit) {
		stretch->label = string_table_add(&teller->labels, cause_kind_name(cause->end));
		return;
	}
	stretch->thread = map_get(&teller->task_of,
				  key_of_thread(profile->sources.items[culprit->trace.source].host,
						culprit->thread->pid, culprit->thread->tid));
	stretch->label = map_get(&teller->label_of_culprit, key);
	if (stretch->label)
		return;

	struct who who = blame_who(profile, &culprit->trace);

	stretch->label = add_label(
		teller, xasprintf("%s (%u)%s%s", who.name, who.tid ?: who.pid,
				  culprit->has_sample ? "" : ", ",
				  culprit->has_sample ? "" : cause_kind_name(cause->end)));
	map_set(&teller->label_of_culprit, key, stretch->label);
}

static void add_stretch(struct teller *teller, const struct trace *trace, u32 cause, u64 ns)
{
	struct stretch stretch = { .ns = ns, .row = blame_row_of(&teller->blame, trace, cause) };
	struct stretch *last = teller->stretches.count ?
				       &teller->stretches.items[teller->stretches.count - 1] :
				       NULL;

	if (cause)
		name_holder(teller, cause_at(teller->profile, cause), &stretch);
	if (last && last->row == stretch.row && last->thread == stretch.thread &&
	    last->label == stretch.label)
		last->ns += ns;
	else
		array_push(&teller->stretches, stretch);
}

static u32 label_of_object(struct teller *teller, const char *object)
{
	if (object && !map_get(&teller->label_of_object, (uintptr_t)object))
		map_set(&teller->label_of_object, (uintptr_t)object,
			add_label(teller, text_clean(object)));
	return object ? map_get(&teller->label_of_object, (uintptr_t)object) : 0;
}

/* A time limit or a signal cuts a wait into parts, and so do --time and --causes. */
static void pack_whole(struct teller *teller, const struct event *event)
{
	const struct causes *causes = teller->profile->causes;
	const struct span *span = &causes->history.spans.items[event->span];
	bool is_linked = span_is_blocked(span) && !(span->flags & SAMPLE_LOST);
	u64 from_ns = (is_linked ? first_part(&causes->blockers, span) : span)->from_ns;
	u64 to_ns = (is_linked ? last_part(&causes->blockers, span) : span)->to_ns;

	pack(teller->json, earlier_by(event->time_ns / NS_PER_US, from_ns / NS_PER_US));
	pack(teller->json, earlier_by(to_ns / NS_PER_US,
				      event->time_ns / NS_PER_US + event->duration_ns / NS_PER_US));
}

static void pack_wait(struct teller *teller, const struct event *event)
{
	const struct profile *profile = teller->profile;
	const struct trace *trace = &profile->traces.items[event->trace];
	struct cause_shares shares = event_causes(profile, event);

	teller->stretches.count = 0;
	array_for_each(share, &shares)
		add_stretch(teller, trace, share->cause, share->ns);
	if (!shares.count)
		add_stretch(teller, trace, trace->cause, event->weight_ns);
	pack(teller->json, label_of_object(teller, event_object(profile, event)));
	pack_whole(teller, event);
	pack(teller->json, teller->stretches.count);
	array_for_each(stretch, &teller->stretches) {
		pack(teller->json, stretch->row);
		pack(teller->json, stretch->thread);
		pack(teller->json, stretch->label);
		if (teller->stretches.count > 1)
			pack(teller->json, stretch->ns);
	}
}

void page_write_causes(struct page *page)
{
	const struct profile *profile = page->sides[0].profile;
	struct teller teller = { .json = &page->json, .profile = profile };

	if (!page->has_causes)
		return;
	blame_build(&teller.blame, profile, MAX_ROWS);
	string_table_add(&teller.labels, "");
	array_for_each(task, &profile->tasks)
		map_set(&teller.task_of, key_of_thread(task->host, task->pid, task->tid),
			task - profile->tasks.items + 1);
	json_object(teller.json, "why");
	json_blame(teller.json, &teller.blame);
	open_packed(teller.json, "waits");
	array_for_each(wait, &page->waits)
		pack_wait(&teller, *wait);
	close_packed(teller.json);
	json_strings(teller.json, "labels", &teller.labels);
	json_end_object(teller.json);
	blame_free(&teller.blame);
	map_free(&teller.task_of);
	map_free(&teller.label_of_culprit);
	map_free(&teller.label_of_object);
	string_table_free(&teller.labels);
	array_free(&teller.stretches);
}
