/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/call_tree.h"

/* How the second profile's times are scaled to be set against the first's. */
enum basis {
	BASIS_RUN, /* to the first's number of runs: each recording is a whole piece of work */
	BASIS_SECOND, /* to the first's length: each is a window on work that goes on */
	BASIS_SHARE, /* to the first's total */
};

struct change {
	double before_ns, after_ns;
	double error_ns; /* chance exceeds this, in any of the changes compared, one time in 20 */
};

/* What a comparison needs of a tally. */
struct estimate {
	u64 ns;
	float variance, batch_variance;
};

struct change_row {
	const struct symbol *symbol; /* on the first side that has it */
	const char *name, *dso;
	u8 kind; /* enum symbol_kind */
	bool has_namesake; /* in another DSO */
	struct tally self[2], total[2];
	struct change self_change, total_change;
};

/* Both profiles must have been finished with the same functions, by which rows are matched. */
struct comparison {
	const struct comparison *of_tasks; /* beside one of threads; or NULL */
	const struct profile *profiles[2];
	enum basis basis;
	double scale;
	double z; /* the standard errors that a row's change must exceed */
	struct change total;
	ARRAY(struct change_row) rows; /* changes beyond their error first, then by size */
	struct string_table names;
};

/* Whole runs if both are, and windows otherwise. */
enum basis basis_for(const struct profile *before, const struct profile *after);
void comparison_build(struct comparison *comparison, const struct profile *before,
		      const struct profile *after, enum basis basis);
void comparison_free(struct comparison *comparison);

/* How many standard errors a change must exceed when it is one of so many. */
double z_for(size_t comparisons);
struct estimate comparison_estimate(const struct comparison *comparison, u32 side,
				    const struct tally *tally, double z);
struct change comparison_change(const struct comparison *comparison, const struct estimate sides[2],
				double z);

/* The part of the first's total by which a time grew beyond its error; 0 if it did not. */
double change_excess_percent(const struct comparison *comparison, const struct change *change);

static inline double change_ns(const struct change *change)
{
	return change->after_ns - change->before_ns;
}

static inline bool change_is_real(const struct change *change)
{
	return fabs(change_ns(change)) > change->error_ns;
}
