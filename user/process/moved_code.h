/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"
#include "process/binary.h"
#include "process/processes.h"

/*
 * Some programs copy their code onto huge or anonymous pages at the same addresses. This gives such
 * pages back to their file, if they hold its very bytes. The process must still be there.
 */
void moved_code_find(struct processes *processes, struct address_space *space,
		     struct binaries *binaries);

/* Whether that should come before its next sample is unwound. */
static inline bool moved_code_is_due(const struct address_space *space)
{
	return space->moved.looked_ns < space->moved.suspect_until_ns &&
	       monotonic_ns() >= space->moved.looked_ns + space->moved.pause_ns;
}
