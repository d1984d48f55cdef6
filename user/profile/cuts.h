/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* The truncated stacks that end in one function for one reason. */
struct cut_place {
	const char *function, *file; /* "" for a stack without frames */
	enum cut reason;
	u64 ns, samples;
};

struct cut_places {
	struct cut_place *items;
	size_t count, capacity;
};

/* Heaviest first. Release them with array_free(). */
struct cut_places cuts_find(const struct profile *profile);

/* "no_rule" */
const char *cut_name(enum cut reason);
/* "no unwind rule covers its code" */
const char *cut_text(enum cut reason);
