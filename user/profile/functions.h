/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/string_table.h"
#include "recording/recording.h"

/*
 * Tells functions of one name apart, and finds the same function again in other recordings, where
 * it may lie under another path or in a DSO of another name. It looks at all that the
 * recordings name, so a function's label does not depend on a view's filters.
 */
struct function {
	u32 number; /* from 1; the same in all recordings */
	/* What its label needs to be unambiguous. */
	const char *path; /* as much of its source's as it takes, or NULL */
	const char *dso; /* or NULL */
};

struct recording_functions {
	const struct recording *recording;
	u32 *first_of_frame; /* its place in of_location */
	const struct function **of_location;
};

struct functions {
	ARRAY(struct recording_functions) recordings;
	struct function *all;
	struct string_table strings;
};

/* Add all recordings to an empty set, once they are read, and then resolve it. */
void functions_add(struct functions *functions, const struct recording *recording);
void functions_resolve(struct functions *functions);
void functions_free(struct functions *functions);

const struct recording_functions *functions_of(const struct functions *functions,
					       const struct recording *recording);

static inline const struct function *function_at(const struct recording_functions *known, u32 frame,
						 u32 location)
{
	return known->of_location[known->first_of_frame[frame] + location];
}
