/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/blame.h"

/* Waits and their causes in words. */

struct phrase {
	char *head; /* to be freed */
	const char *place; /* follows it after "in"; or "" */
};

/* "worker (1234)", or for a count of 8, "worker and 7 more". To be freed. */
char *tell_who(const struct who *who, u32 count);
/* "worker (1234): lock wait on queue". The object may be NULL. */
struct phrase tell_wait(const char *who, enum state state, const char *object, const char *place);
/* "held up by writer (1235), asleep"; "" for a story without a cause */
struct phrase tell_story(const struct story *story, u32 victim_pid);
