/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/session.h"

/*
 * A piece cannot be completed at the moment at which it ends. Waits that were going on then
 * must first have ended or have been read, and then all of its frames must have been named.
 */
struct settling {
	u64 until_ns;
	u64 mark, marked_ns; /* of the names; marked_ns is 0 until they are asked for */
};

/* Call it at each step, with the session's account up to date. */
bool settling_is_over(struct settling *settling, struct session *session);

/* The session's header, with its start as the time of day would put it now. */
struct recording_header header_by_todays_clock(const struct session *session);
