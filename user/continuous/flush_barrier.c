// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/flush_barrier.h"

#include "base/clock.h"

/* The module reads a wait that is still open within a second of its start. */
#define WAITS_KNOWN_AFTER_NS (1100 * NS_PER_MS)
#define NAMES_TIMEOUT_NS (20 * NS_PER_SEC)

bool flush_barrier_is_passed(struct flush_barrier *barrier, const struct run *run)
{
	u64 now = run_elapsed_ns(run);
	bool has_waits = run->header.mode != MODE_CPU;

	if (now < barrier->until_ns + (has_waits ? WAITS_KNOWN_AFTER_NS : 0))
		return false;
	if (!barrier->marked_ns) {
		barrier->mark = frames_mark(run->frames);
		barrier->marked_ns = now ?: 1;
	}
	return frames_have_names(run->frames, barrier->mark) ||
	       now > barrier->marked_ns + NAMES_TIMEOUT_NS;
}
