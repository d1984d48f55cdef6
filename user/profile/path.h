/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* The filters that refuse a trace for its frames. The path is scratch space. */
u32 path_check(const struct profile *profile, const struct trace *trace, struct path *path);

/* As profile_path(), without the chain in which a wait goes on. */
void path_of_stack(const struct profile *profile, const struct trace *trace, struct path *path);

/* Turns the path round, to run from the leaf to the root. */
void path_reverse(struct path *path);
