// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/instant.h"

#include "base/text.h"
#include "process/thread_stat.h"

/* A whole stack of a moment earlier says more than a cut one, and that more than none. */
static u32 rank_of(const struct trace *trace)
{
	if (!trace->stack || trace->flags & SAMPLE_LOST)
		return 0;
	return trace->flags & SAMPLE_TRUNCATED ? 1 : 2;
}

static bool is_better(const struct profile *profile, const struct event *event,
		      const struct event *known)
{
	u32 rank = rank_of(&profile->traces.items[event->trace]);
	u32 known_rank = rank_of(&profile->traces.items[known->trace]);

	if (rank != known_rank)
		return rank > known_rank;
	return event->time_ns + event->duration_ns >= known->time_ns + known->duration_ns;
}

/* Takes over the text. */
static const char *keep(struct instant *instant, char *text)
{
	const char *kept = string_table_intern(&instant->texts, text);

	free(text);
	return kept;
}

/* Of "goroutine 7 created by main.serve (main.go:12)" or "task poller". */
static void split_name(struct instant *instant, struct actor *actor)
{
	size_t length = strcspn(actor->name, " ");
	char *rest;

	actor->noun = keep(instant, xasprintf("%.*s", (int)length, actor->name));
	actor->name += length + (actor->name[length] == ' ');
	actor->creator = "";
	if (strcmp(actor->noun, "goroutine") != 0)
		return;
	actor->id = strtoull(actor->name, &rest, 10);
	if (!strncmp(rest, TASK_CREATOR, strlen(TASK_CREATOR)))
		actor->creator = string_table_intern(&instant->texts, rest + strlen(TASK_CREATOR));
	actor->name = keep(instant, xasprintf("%.*s", (int)(rest - actor->name), actor->name));
}

static void add_sampled(struct instant *instant, const struct profile *profile, struct map *seen)
{
	const struct event **latest = xcalloc(profile->tasks.count + 1, sizeof(struct event *));

	array_for_each(event, &profile->events) {
		const struct event **known = &latest[profile->traces.items[event->trace].task];

		if (!*known || is_better(profile, event, *known))
			*known = event;
	}
	for (size_t i = 0; i < profile->tasks.count; i++) {
		const struct task *task = &profile->tasks.items[i];
		const struct trace *trace =
			latest[i] ? &profile->traces.items[latest[i]->trace] : NULL;
		struct actor actor = { task->pid, task->tid, task->name, .trace = trace };
		struct thread_stat stat;

		if (!trace || !task->tid)
			continue;
		actor.state = trace->state;
		if (task->is_parked) {
			split_name(instant, &actor);
		} else {
			map_set(seen, task->tid, true);
			instant->nr_without_stack +=
				!rank_of(trace) && thread_read_stat(task->tid, &stat);
		}
		array_push(&instant->actors, actor);
	}
	free(latest);
}

static void add_others(struct instant *instant, u32 pid, struct map *seen)
{
	struct pid_list tids = { 0 };
	struct thread_stat stat;

	procfs_list_threads(pid, &tids);
	array_for_each(tid, &tids) {
		if (map_get(seen, *tid) || !thread_read_stat(*tid, &stat) || stat.state == 'Z')
			continue;
		map_set(seen, *tid, true);
		instant->nr_without_stack++;
		array_push(&instant->actors,
			   (struct actor){ pid, *tid, keep(instant, text_clean(stat.comm)),
					   .state = stat.state == 'R'	     ? STATE_RUNNABLE :
						    strchr("Tt", stat.state) ? STATE_STOPPED :
									       STATE_WAIT });
	}
	array_free(&tids);
}

static int compare_actors(const void *left, const void *right)
{
	const struct actor *a = left, *b = right;

	if (a->pid != b->pid)
		return compare_u64(a->pid, b->pid);
	if (!a->noun || !b->noun)
		return compare_u64(a->tid, b->tid);
	return strverscmp(a->name, b->name) ?: compare_u64(a->tid, b->tid);
}

void instant_build(struct instant *instant, const struct profile *profile,
		   const struct pid_list *processes)
{
	struct map seen = { 0 };

	*instant = (struct instant){ 0 };
	add_sampled(instant, profile, &seen);
	array_for_each(pid, processes)
		add_others(instant, *pid, &seen);
	array_sort(&instant->actors, compare_actors);
	map_free(&seen);
}

void instant_free(struct instant *instant)
{
	array_free(&instant->actors);
	string_table_free(&instant->texts);
}
