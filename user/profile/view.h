/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <regex.h>

#include "base/array.h"
#include "profile/moment.h"
#include "recording/types.h"

struct number_range {
	u32 first, last;
};

struct number_list {
	ARRAY(struct number_range) ranges;
};

struct pattern {
	const char *text; /* NULL when there is none */
	regex_t regex;
};

/* Which samples a profile takes, and how it shows their frames. All zeroes takes all. */
struct view {
	struct number_list pids, tids, cpus;
	ARRAY(const char *) threads; /* globs */
	ARRAY(const char *) labels; /* globs of KEY=VALUE, which must all match */
	bool only_tasks, no_tasks;
	u32 states; /* a bit for each enum state */
	u64 min_wait_ns;
	struct moment from, to;
	struct pattern focus, ignore;
	bool ignore_gc, user_only, kernel_only;

	ARRAY(char *) mine; /* globs of the user's own code */
	bool keeps_others; /* paths stay whole in spite of those, for a format that shows both */
	bool native, lines, no_inline, full_names, wakers;
	bool causes; /* waits go on into whoever held them up */
	bool objects; /* and say what they were on */
	bool latency; /* samples weigh what they added to the length of the run */
	bool tells_causes; /* the format has a place for them, even where stacks stay as they are */
	bool needs_causes; /* so much that it cannot do without */
	size_t longest; /* how many of the longest waits to find */
	bool include_idle; /* no thread counts as idle */
	bool keeps_tasks; /* beside the threads, for formats that keep the two apart themselves */
	bool hides_addresses; /* the format shows no more of a frame than its lines */
	bool keep_events; /* for formats that show the order of time */
};

enum filter {
	FILTER_PID = 1 << 0,
	FILTER_TID = 1 << 1,
	FILTER_THREAD = 1 << 2,
	FILTER_CPU = 1 << 3,
	FILTER_STATE = 1 << 4,
	FILTER_MIN_WAIT = 1 << 5,
	FILTER_TIME = 1 << 6,
	FILTER_GC = 1 << 7,
	FILTER_FOCUS = 1 << 8,
	FILTER_IGNORE = 1 << 9,
	FILTER_SIDE = 1 << 10, /* --user-only or --kernel-only */
};

/* These return the filters that refuse it. */
u32 view_check_thread(const struct view *view, const struct thread *thread);
u32 view_check_sample(const struct view *view, const struct sample *sample);
/* Whether that lets through every running sample without flags. */
bool view_takes_all_running(const struct view *view);

/* Whether --mine matches the path, a folder that it lies in, or the end of either. */
bool view_says_mine(const struct view *view, const char *path);

bool pattern_matches(const struct pattern *pattern, const char *text);
void view_free(struct view *view);

/* "running", "io wait" */
const char *state_name(enum state state);
