// SPDX-License-Identifier: GPL-2.0-or-later
/* The page's threads, each with its samples and waits in the order of time. */
#include "base/clock.h"
#include "output/html/page.h"
#include "profile/timeline.h"

/* Up to here each sample is kept. Beyond, the page would take too long to open. */
#define MAX_EVENTS 2000000
#define MAX_WAITS_WITH_CAUSES 1000000
#define MAX_STEPS 500

struct page_event {
	u64 time_ns, duration_ns, weight_ns, samples;
	u32 stack;
	const struct event *first;
};

struct event_list {
	ARRAY(struct page_event) events;
	u64 step_ns; /* or 0 */
	u32 *merged_at; /* for each stack, its latest event plus 1 */
};

/* The time within which a thread's samples of one stack become one, or 0. */
static u64 step_for(const struct page *page)
{
	const struct profile *profile = page->sides[0].profile;

	/* A diff has no order of time. */
	if (page->comparison)
		return UINT64_MAX;
	if (profile->events.count <= MAX_EVENTS)
		return 0;
	for (u64 power = NS_PER_US;; power *= 10) {
		for (u64 digit = 1; digit <= 5; digit += digit == 1 ? 1 : 3) {
			if ((profile->to_ns - profile->from_ns) / MAX_STEPS <= digit * power)
				return digit * power;
		}
	}
}

/* Of a thread: parked tasks are only counted from time to time. */
static bool is_wait(const struct profile *profile, const struct event *event)
{
	const struct trace *trace = &profile->traces.items[event->trace];

	return trace->state != STATE_RUNNING && !trace_is_of_tasks(trace);
}

static bool has_few_waits(const struct profile *profile)
{
	size_t count = 0;

	array_for_each(event, &profile->events)
		count += is_wait(profile, event);
	return count <= MAX_WAITS_WITH_CAUSES;
}

static void add_event(struct event_list *list, struct page_event event, bool may_merge)
{
	u64 step_ns = list->step_ns;

	if (may_merge && step_ns && event.duration_ns <= step_ns - event.time_ns % step_ns) {
		u32 at = list->merged_at[event.stack];
		struct page_event *known =
			at && at <= list->events.count ? &list->events.items[at - 1] : NULL;

		if (known && known->stack == event.stack &&
		    known->time_ns / step_ns == event.time_ns / step_ns &&
		    known->duration_ns <= step_ns - known->time_ns % step_ns) {
			known->weight_ns += event.weight_ns;
			known->samples++;
			known->duration_ns = 0;
			return;
		}
		list->merged_at[event.stack] = list->events.count + 1;
	}
	array_push(&list->events, event);
}

static void pack_events(struct json *json, const struct event_list *list, u64 period_ns)
{
	u64 before_us = 0;

	pack(json, list->events.count);
	array_for_each(event, &list->events) {
		bool is_plain =
			!event->duration_ns && event->weight_ns == period_ns && event->samples == 1;

		pack(json, event->time_ns / NS_PER_US - before_us);
		before_us = event->time_ns / NS_PER_US;
		pack(json, (u64)event->stack << 1 | !is_plain);
		if (is_plain)
			continue;
		pack(json, event->duration_ns / NS_PER_US);
		pack(json, event->weight_ns % period_ns ? event->weight_ns << 1 | 1 :
							  event->weight_ns / period_ns << 1);
		pack(json, event->samples);
	}
}

/* Returns how many it wrote. */
static u64 write_side(struct page *page, const struct page_side *side, struct event_list *list)
{
	const struct profile *profile = side->profile;
	struct timeline timeline;
	u64 count = 0;

	timeline_build(&timeline, profile);
	for (size_t task = 0; task < profile->tasks.count; task++) {
		list->events.count = 0;
		for (size_t i = timeline.starts[task]; i < timeline.starts[task + 1]; i++) {
			const struct event *event = timeline.events[i];

			add_event(list,
				  (struct page_event){ event->time_ns, event->duration_ns,
						       event->weight_ns, 1,
						       side->stack_of_trace[event->trace], event },
				  !page->has_causes || !is_wait(profile, event));
		}
		pack_events(&page->json, list, profile->header.period_ns);
		array_for_each(event, &list->events) {
			if (page->has_causes && is_wait(profile, event->first))
				array_push(&page->waits, event->first);
		}
		count += list->events.count;
	}
	timeline_free(&timeline);
	return count;
}

static void write_threads(struct page *page)
{
	struct json *json = &page->json;

	json_array(json, "threads");
	for (u32 side = 0; side < page->nr_sides; side++) {
		array_for_each(task, &page->sides[side].profile->tasks) {
			json_object(json, NULL);
			json_count(json, "pid", task->pid);
			json_count(json, "tid", task->tid);
			json_string(json, "name", task->name);
			json_string(json, "title", task->title ?: "");
			json_string(json, "host", task->host);
			json_bool(json, "idle", task->idle);
			json_bool(json, "tasks", task->is_parked);
			json_count(json, "side", side);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

void page_write_events(struct page *page)
{
	const struct profile *first = page->sides[0].profile;
	struct event_list list = { .step_ns = step_for(page) };
	struct json *json = &page->json;
	size_t nr_traces = 0;
	u64 count = 0;

	page->has_causes = first->causes && !page->comparison && has_few_waits(first);
	write_threads(page);
	json_count(json, "fromNs", first->from_ns);
	json_count(json, "toNs", max_u64(first->to_ns, first->from_ns + NS_PER_US));
	json_count(json, "stepNs", page->comparison ? 0 : list.step_ns);
	json_array(json, "periodsNs");
	for (u32 side = 0; side < page->nr_sides; side++) {
		json_count(json, NULL, page->sides[side].profile->header.period_ns);
		nr_traces += page->sides[side].profile->traces.count;
	}
	json_end_array(json);
	list.merged_at = xcalloc(nr_traces, sizeof(*list.merged_at));
	open_packed(json, "events");
	for (u32 side = 0; side < page->nr_sides; side++)
		count += write_side(page, &page->sides[side], &list);
	close_packed(json);
	json_count(json, "eventCount", count);
	array_free(&list.events);
	free(list.merged_at);
}
