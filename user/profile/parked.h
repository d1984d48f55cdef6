/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/*
 * Parked tasks in a profile. Their time is not thread time: while a task waits, its thread waits too,
 * or runs another. So no share is ever of both.
 */

#define TASKS_ROOT "[parked tasks]"
#define IDLE_TASKS_ROOT "[idle tasks]"

static inline const char *parked_root_of(const struct task *task)
{
	return task->idle ? IDLE_TASKS_ROOT : TASKS_ROOT;
}

/* Returns the filters that refuse a recording's thread for being tasks or not, or for its labels. */
u32 parked_check_thread(const struct profile *profile, const struct profile_input *source,
			const struct thread *thread);
/* The error for when those leave nothing. Returns 0 if none of them is given. */
int parked_explain_filters(const struct profile *profile, struct error *err);

/*
 * Between filtering and summing up: finds the idle ones and makes profile->parked. Their traces leave
 * the profile itself, unless its view keeps them or it has no others.
 */
void parked_set_apart(struct profile *profile);
/* Once the profile itself is complete. */
void parked_finish(struct profile *profile);
void parked_free(struct profile *profile);

/* Whether it has tasks that are not idle. */
bool parked_has_busy(const struct profile *profile);

/* The lines of KEY=VALUE that a trace's tasks had, as they are in the file; or NULL. */
static inline const char *trace_labels(const struct profile *profile, const struct trace *trace)
{
	return profile->sources.items[trace->source].recording->threads.items[trace->thread].labels;
}

/* Returns the first of the lines, clean and to be freed, and moves on; NULL at the end. */
char *labels_next(const char **lines);
