/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

struct unnamed_file {
	const struct code_file *file;
	u64 self_ns; /* in its code without a name */
	u64 total_ns; /* in or below that */
};

/* What a reader must know before trusting a profile. Times leave idle threads out. */
struct cautions {
	ARRAY(char *) sentences; /* the recordings' warnings and notes too */
	size_t nr_weighty; /* those come first that change how the shares of own code are read */
	ARRAY(struct unnamed_file) unnamed; /* the most time first */
	struct tally total;
};

void cautions_find(struct cautions *cautions, const struct profile *profile);
void cautions_free(struct cautions *cautions);
