/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"
#include "recording/reader.h"

/* A profile with the recordings that it came from. */
struct loaded_profile {
	struct profile profile;
	ARRAY(struct reader *) readers;
};

/* Also fails if the filters leave nothing. It must be freed either way. */
int profile_load(struct loaded_profile *loaded, const char *const *paths, size_t count,
		 const struct view *view, struct error *err);
/* The same for two that are to be compared, which then agree on their functions and labels. */
int profile_load_pair(struct loaded_profile loaded[2], const char *const *const paths[2],
		      const size_t counts[2], const struct view *view, struct error *err);
void loaded_profile_free(struct loaded_profile *loaded);
