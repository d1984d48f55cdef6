/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/*
 * For each symbol, whether it is the user's own code: what --mine matches, or without that, what
 * lies outside the places where libraries are installed. To be freed.
 */
bool *own_code_find(const struct profile *profile);

/* Takes out the code that --mine does not match. If that is all of it, [other code] stands in. */
void own_code_keep(const struct symbols *symbols, struct path *path);

/* Where in such a path its self time goes: a wait or a collection is its caller's too. */
size_t own_code_payer(const struct symbols *symbols, const struct path *path);

/* Fails, with some files that would do, if --mine is given and matches nothing. */
int own_code_check(const struct profile *profile, struct error *err);
