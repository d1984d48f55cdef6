/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/blockers.h"

/* Waits of which each was seen to be for the next one's thread, and the last for the first's. */
struct deadlock {
	ARRAY(const struct span *) waits;
	u64 from_ns, to_ns; /* while all of them lasted */
	/* For each wait, once causes_find() has run. An object may be NULL. */
	u32 *culprits;
	const char **objects;
};

struct deadlocks {
	ARRAY(struct deadlock) all; /* the longest first */
	bool *has_span; /* by the number of a wait's last part */
};

void deadlocks_find(struct deadlocks *deadlocks, const struct blockers *blockers);
void deadlocks_free(struct deadlocks *deadlocks);
