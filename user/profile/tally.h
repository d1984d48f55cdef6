/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <math.h>

#include "base/types.h"

/* Time, with what is needed for its sampling error. */
struct tally {
	u64 ns, samples;
	double variance; /* in square nanoseconds */
};

#define Z_95 1.959964

static inline void tally_add(struct tally *sum, const struct tally *more)
{
	sum->ns += more->ns;
	sum->samples += more->samples;
	sum->variance += more->variance;
}

static inline double percent_of(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Half the width of a share's 95% interval, in points. For equal weights, it is the binomial's. */
static inline double tally_error(const struct tally *part, const struct tally *whole)
{
	double share = percent_of(part->ns, whole->ns) / 100;
	double variance = (1 - share) * (1 - share) * part->variance +
			  share * share * fmax(whole->variance - part->variance, 0);

	return whole->ns ? 100 * Z_95 * sqrt(variance) / (double)whole->ns : 0;
}
