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
	u64 key; /* of its host and ids */
	struct tally all;
	u64 ns[STATE_COUNT];
	u64 heaviest_trace_ns;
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
	float wakes; /* of parked tasks: how many of these waits were seen to end */
	/* Set by profile_finish() */
	bool is_idle_task;
	u32 task;
	u32 thread_site, waker_site;
};

/* One sample, for formats that show the order of time. */
struct event {
	u64 time_ns, weight_ns, duration_ns;
	u32 trace, cpu;
};

struct site_range {
	u32 first, count;
};

/* One of a recording's threads, which is a task under one of its names. */
struct source_thread {
	u64 named_until_ns; /* the end of its latest sample that the view lets through, plus 1 */
	u8 refusals;
};

struct profile_input {
	const struct recording *recording;
	u64 offset_ns; /* from the profile's start to its own */
	const char *host, *labels[MAX_LABELS]; /* clean */
	ARRAY(struct source_thread) threads;
	struct site_range *sites_of_frame;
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
	struct tally total;
	u32 nr_idle;
	/*
	 * The parked tasks, as a profile that shares all but traces and tasks with this one; or NULL.
	 * They are among this one's traces too only if the view keeps them, or it has no others.
	 */
	struct profile *parked;
	bool has_only_tasks;

	u64 recorded_ns, recorded_tasks_ns; /* before any filter */
	u32 filters_passed; /* by one sample at least */
	u64 memory_limit;
	bool too_large;
	struct map trace_of;
	struct arena batches; /* of the traces */
	u32 state_sites[STATE_COUNT], truncated_site, gc_site, no_stack_site, missed_site,
		lost_site, unseen_site;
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

/* The error for a table that has outgrown memory_limit. */
int profile_too_large(struct error *err);

/* Never empty. The path is reused from call to call, and is the caller's to free. */
void profile_path(const struct profile *profile, const struct trace *trace, struct path *path);

/* Parked tasks are not threads, and their waits have no length, object or waker. */
static inline bool trace_is_of_tasks(const struct trace *trace)
{
	return trace->flags & SAMPLE_TASK;
}

static inline bool trace_is_idle(const struct profile *profile, const struct trace *trace)
{
	return profile->tasks.items[trace->task].idle;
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

/* Throttled too. */
static inline u64 task_runnable_ns(const struct task *task)
{
	return task->ns[STATE_RUNNABLE] + task->ns[STATE_THROTTLED];
}

static inline u64 task_waiting_ns(const struct task *task)
{
	return task->all.ns - task->ns[STATE_RUNNING] - task_runnable_ns(task);
}
