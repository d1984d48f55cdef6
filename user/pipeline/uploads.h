/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/device.h"
#include "process/processes.h"

/* Decides which files are worth a table in the module, and tells it where they are mapped. */
struct uploads {
	const struct device *device;
	struct map files; /* by the binary's index */
	u64 nr_copies;
};

void uploads_free(struct uploads *uploads);
void uploads_forget(struct uploads *uploads, const struct binary *binary);

/* Call it for each sample that fell back, and then uploads_offer() for the code on its stack. */
static inline void uploads_note_copy(struct uploads *uploads, struct address_space *space)
{
	uploads->nr_copies++;
	space->copies++;
}

/* If the walk stopped here for want of a table, a range that was offered before is offered again. */
void uploads_offer(struct uploads *uploads, const struct address_space *space,
		   struct code_range *range, u64 address, bool walk_stopped_here,
		   const struct hrs_sample *sample);
