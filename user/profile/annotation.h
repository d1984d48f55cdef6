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

/* Where the time of all functions of one name went. Idle threads are left out. */
struct annotation {
	const char *name;
	struct tally self, total, whole;
	struct spots lines; /* by source and line; self is without inlined calls */
	struct spots addresses; /* by file and address; self is with them */
	bool inlined; /* somewhere */
};

/* Fails, with the near matches, if no sample has the function. It must be freed either way. */
int annotation_build(struct annotation *annotation, const struct profile *profile, const char *name,
		     struct error *err);
void annotation_free(struct annotation *annotation);
