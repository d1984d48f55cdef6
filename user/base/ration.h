/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"

/* Keeps a job whose cost follows the machine's size to a fiftieth of the time. All zeroes allows it. */
struct ration {
	u64 began_ns, next_ns;
};

#define RATION_SHARE 50

static inline bool ration_begin(struct ration *ration)
{
	ration->began_ns = monotonic_ns();
	return ration->began_ns >= ration->next_ns;
}

static inline void ration_end(struct ration *ration)
{
	ration->next_ns = ration->began_ns + (monotonic_ns() - ration->began_ns) * RATION_SHARE;
}
