/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"
#include "profile/symbols.h"
#include "profile/tally.h"

/* A thread of the system, under all of its names. */
struct task {
	u32 pid, tid;
	const char *name; /* the last that it had */
	const char *host;
	const char *title; /* of its process, or NULL */
	u64 key; /* of its host and ids */
	u32 process_site; /* its PID and title */
	struct tally all;
	u64 ns[STATE_COUNT];
	u64 heaviest_trace_ns;
	bool is_held_up; /* it mostly waited for a held lock or a target's reply, or held such a lock */
	bool idle; /* it waited in one place while others worked */
	bool is_parked; /* it stands for parked tasks: the idle ones of a name, or the others */
};

/* All the samples that have one thread, stack and state. */
struct trace {
	struct trace_tally tally;
	u32 thread, stack; /* in its source's numbering */
	u32 waker; /* 0 without --wakers */
	u32 source;
	u16 flags;
	u8 state;
	bool awaits_interpreter; /* the object is an interpreter's lock */
	bool is_by_object; /* waits on other objects are in other traces */
	bool has_many_objects;
	bool was_woken; /* by its holder */
	const char *object; /* that it waited on, or one of those; or NULL */
	u32 holder; /* the thread that held up or ended its longest such wait, plus 1; or 0 */
	u64 longest_ns; /* of that wait */
	float wakes; /* of parked tasks: how many of these waits were seen to end */
	/* Set by profile_finish() */
	bool is_idle_task;
	u32 origin; /* its number before --causes divided traces, and filters took some away */
	u32 cause; /* with --causes: the chain in which a wait goes on; see causes.h */
	u32 task;
	u32 thread_site, waker_site, object_site;
};

/* One sample, for formats that show the order of time. */
struct event {
	u64 time_ns, weight_ns, duration_ns;
	u32 trace, cpu;
	u32 span; /* its sample in the history, if the profile has causes */
};

struct site_range {
	u32 first, count;
};

/* One of a recording's threads, which is a task under one of its names. */
struct source_thread {
	u64 named_until_ns; /* the end of its latest sample that the view lets through, plus 1 */
	u8 refusals;
	bool is_only_counted; /* the view refuses none of its running samples, and keeps no events */
};

struct profile_input {
	const struct recording *recording;
	u64 offset_ns; /* from the profile's start to its own */
	const char *host, *labels[MAX_LABELS]; /* clean */
	ARRAY(struct source_thread) threads;
	ARRAY(const char *) object_names; /* clean */
	ARRAY(u32) first_traces; /* by stack, plus 1, while samples are added; most have no other */
	struct site_range *sites_of_frame;
	/* While traces are named */
	const struct recording_functions *functions;
	bool *is_stack_named;
	u32 *thread_sites; /* plus 1 */
};

/* A trace as it is shown: sites from the root to the leaf, without the thread. */
struct path {
	ARRAY(u32) sites;
};

/* The samples of some recordings that a view lets through, gathered by stack. */
struct profile {
	const struct view *view;
	struct recording_header
		header; /* the first source's, clean, with the shortest period and the mean rate */
	struct account account; /* of all sources */
	u64 span_ns; /* from the first start to the last end */
	u64 from_ns, to_ns; /* what --time leaves of that */
	u64 covered_ns; /* the sources' lengths within it, added up */
	ARRAY(struct profile_input) sources;
	struct symbols symbols;
	ARRAY(struct trace) traces;
	ARRAY(struct event) events; /* by time */
	ARRAY(struct task) tasks; /* those that ran longest first, and idle ones last */
	ARRAY(const char *) notes;
	struct causes *causes; /* or NULL */
	struct map titles; /* by process_key() */
	struct tally total;
	u32 nr_idle;
	/*
	 * The parked tasks, as a profile that shares all but traces and tasks with this one; or NULL.
	 * They are among this one's traces too only if the view keeps them, or it has no others.
	 */
	struct profile *parked;
	bool has_only_tasks;
	u32 threads_root, tasks_root, idle_tasks_root; /* sites that keep them apart in a tree */

	u64 recorded_ns, recorded_tasks_ns; /* before any filter */
	u32 filters_passed; /* by one sample at least */
	u64 memory_limit, more_memory;
	bool too_large;
	struct map trace_of; /* those that are not the first of their stack */
	struct arena batches; /* of the traces */
	struct batch_order batch_order; /* of the latest sample's run */
	u32 state_sites[STATE_COUNT], truncated_site, gc_site, no_stack_site, missed_site,
		lost_site, unseen_site, no_object_site;
};

/* Add all sources, then the samples of each in turn, then finish. Its inputs must outlive it. */
void profile_init(struct profile *profile, const struct view *view);
void profile_deinit(struct profile *profile);
int profile_add_source(struct profile *profile, const struct recording *recording,
		       struct error *err);
void profile_add_sample(struct profile *profile, u32 source, const struct sample *sample);
/* The functions must be those of its recordings, and of any that it is compared with. */
int profile_finish(struct profile *profile, const struct functions *functions, struct error *err);
u32 profile_thread_site(struct profile *profile, const struct thread *thread);

/* For the parts of a profile that add traces of their own. */
struct trace profile_trace_for(struct profile *profile, u32 source, const struct sample *sample);
void profile_name_trace(struct profile *profile, const struct functions *functions,
			struct trace *trace);
/* Adds a part of a wait, which is its sample if it is the first. */
void profile_count_wait(struct profile *profile, u32 source, struct trace_tally *tally,
			const struct event *part, bool is_first);
/* Clean, or NULL for none. The object is numbered as in struct sample. */
const char *profile_object_name(struct profile *profile, u32 source, u32 object);
/* Once this is false, the profile is too large. */
bool profile_has_memory(struct profile *profile);

static inline u64 trace_key(const struct trace *trace)
{
	return ((u64)trace->thread << 32 | trace->stack) +
	       hash_u64(((u64)trace->waker << 32 | trace->source << 20 | trace->state << 16 |
			 trace->flags) +
			(trace->is_by_object ? (uintptr_t)trace->object : 0));
}

static inline bool traces_are_alike(const struct trace *a, const struct trace *b)
{
	return a->stack == b->stack && a->thread == b->thread && a->state == b->state &&
	       a->flags == b->flags && a->waker == b->waker && a->source == b->source &&
	       a->is_by_object == b->is_by_object && (!a->is_by_object || a->object == b->object);
}

/* The error for a table that has outgrown memory_limit. */
int profile_too_large(struct error *err);

/* Takes the other traces away, and their events. */
void profile_keep_traces(struct profile *profile, const bool *keeps);

/* Never empty. The path is reused from call to call, and is the caller's to free. */
void profile_path(const struct profile *profile, const struct trace *trace, struct path *path);

/* Parked tasks are not threads, and their waits have no length, object or waker. */
static inline bool trace_is_of_tasks(const struct trace *trace)
{
	return trace->flags & SAMPLE_TASK;
}

/* Of tasks, in a profile of threads. It counts in none of that profile's totals. */
static inline bool trace_is_beside_threads(const struct profile *profile, const struct trace *trace)
{
	return trace_is_of_tasks(trace) && !profile->has_only_tasks;
}

/* Whether shares leave it out. */
static inline bool trace_is_idle(const struct profile *profile, const struct trace *trace)
{
	return profile->tasks.items[trace->task].idle || trace_is_beside_threads(profile, trace);
}

static inline const char *trace_thread_name(const struct profile *profile,
					    const struct trace *trace)
{
	return symbol_at(&profile->symbols, trace->thread_site)->label;
}

/* False for lost time whose thread is unknown. */
static inline bool trace_has_thread(const struct profile *profile, const struct trace *trace)
{
	return trace->thread_site != profile->lost_site;
}

/* A first thread has its program's name, cut short, unless it was given one that says more. */
static inline const char *thread_label(const char *name, const char *title, bool is_first)
{
	return is_first && title && !strncmp(title, name, strlen(name)) ? title : name;
}

static inline const char *task_label(const struct task *task)
{
	return thread_label(task->name, task->title, task->pid == task->tid);
}

/* Throttled too. */
static inline u64 task_runnable_ns(const struct task *task)
{
	return task->ns[STATE_RUNNABLE] + task->ns[STATE_THROTTLED];
}

static inline u64 task_waiting_ns(const struct task *task)
{
	return task->all.ns - task->ns[STATE_RUNNING] - task_runnable_ns(task);
}
