/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"

/* What tells processes of one name apart: their scripts, or the titles that they give themselves. */
struct titles {
	struct map by_pid;
	u32 round;
};

void titles_free(struct titles *titles);

/*
 * NULL if it has none. It is valid until the next call on that process. Once its whole command line
 * has been asked for, that is its title.
 */
const char *titles_get(struct titles *titles, u32 pid, bool whole);
/* The same after an exec, or a new name. */
const char *titles_read(struct titles *titles, u32 pid);

/*
 * Once a second, call titles_review() for the process of each thread, and then titles_end_round().
 * A title is read again ever less often. The others are forgotten.
 */
const char *titles_review(struct titles *titles, u32 pid);
void titles_end_round(struct titles *titles);
