/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* A profile's events thread by thread. Task t has events[starts[t]] up to events[starts[t + 1]]. */
struct timeline {
	const struct event **events;
	size_t *starts;
};

void timeline_build(struct timeline *timeline, const struct profile *profile);
void timeline_free(struct timeline *timeline);
