// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/settling.h"

#include "base/clock.h"

/* The module reads a wait that is still open within a second of its start. */
#define WAITS_KNOWN_AFTER_NS (1100 * NS_PER_MS)
#define PATIENCE_FOR_NAMES_NS (20 * NS_PER_SEC)

bool settling_is_over(struct settling *settling, struct session *session)
{
	u64 now = session_account(session)->count[COUNT_ELAPSED_NS];
	bool has_waits = session_header(session)->mode != MODE_CPU;

	if (now < settling->until_ns + (has_waits ? WAITS_KNOWN_AFTER_NS : 0))
		return false;
	if (!settling->marked_ns) {
		settling->mark = session_mark_names(session);
		settling->marked_ns = now ?: 1;
	}
	return session_has_names(session, settling->mark) ||
	       now > settling->marked_ns + PATIENCE_FOR_NAMES_NS;
}

/* The clock may have been set since, and a piece must line up with the logs of its own time. */
struct recording_header header_by_todays_clock(const struct session *session)
{
	struct recording_header header = *session_header(session);

	header.start_realtime_ns = session_start_by_todays_clock(session);
	return header;
}
