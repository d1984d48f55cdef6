/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

enum grouping {
	BY_FUNCTION, /* by line, if the view has lines */
	BY_DSO,
	BY_THREAD,
	BY_PROCESS,
	BY_OBJECT, /* that was waited on; the view must have objects */
	BY_NAME, /* the same, but one function in DSOs of two names is one row */
};

struct row {
	const char *name;
	const char *dso; /* "" unless the row is code */
	u8 kind; /* enum symbol_kind */
	u32 symbol; /* the first that was counted in it */
	struct tally self; /* in it */
	struct tally total; /* in it or below it; recursion counts once */
};

/* Idle threads are left out. Rows come by self time, then total time. */
struct table {
	ARRAY(struct row) rows;
	struct tally total;
};

void table_build(struct table *table, const struct profile *profile, enum grouping grouping);
/* Those that call the function of this label and DSO. A row's time is that spent in the call. */
void table_build_callers(struct table *table, const struct profile *profile, const char *label,
			 const char *dso);
void table_sort_by_total(struct table *table);
void table_free(struct table *table);
