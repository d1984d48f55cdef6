/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/events.h"
#include "process/processes.h"
#include "process/sockets.h"
#include "recording/sink.h"
#include "symbols/variables.h"

/* Interns and names what threads wait on. No name holds any of a target's data. */
struct objects {
	struct sink *sink;
	struct sockets *sockets;
	struct map by_key; /* to a struct known_object */
	struct variables variables;
};

void objects_free(struct objects *objects);

/* These return what struct sample takes. The space may be NULL. */
u32 objects_of_wait(struct objects *objects, const struct raw_sample *raw, s32 syscall,
		    struct address_space *space);
u32 objects_interpreter_lock(struct objects *objects, const struct raw_sample *raw,
			     const char *name);

/* Forgets those that were last used before the horizon, and are not among the keys of kept. */
void objects_collect(struct objects *objects, u64 horizon_ns, const struct map *kept);
