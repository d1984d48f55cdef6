/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* A source line of a function, or one of its addresses. */
struct spot {
	const char *source;
	u32 line, file;
	u64 address;
	u64 self_ns, total_ns;
	const struct trace *counted;
};

struct spots {
	ARRAY(struct spot) spots;
	struct map spot_of;
};

/* Where the time of one function went. Idle threads are left out. */
struct annotation {
	const char *name; /* its label, if it has namesakes */
	const char *dso; /* NULL unless a namesake has the same label */
	struct tally self, total, whole;
	struct spots lines; /* by source and line; self is without inlined calls */
	struct spots addresses; /* by file and address; self is with them */
	bool inlined; /* somewhere */
};

struct annotations {
	struct annotation *items;
	size_t count, capacity;
};

/*
 * One for each function of that name or label, the heaviest first. Fails, with the near matches,
 * if no sample has any. They must be freed either way.
 */
int annotations_build(struct annotations *annotations, const struct profile *profile,
		      const char *name, struct error *err);
void annotations_free(struct annotations *annotations);
