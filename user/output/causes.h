/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "output/json_writer.h"
#include "profile/blame.h"

/* These write nothing for a profile without causes. */

/* Deadlocks and then the top causes, in at most so many lines, a blank one before each part included. */
void print_causes(struct destination *dest, const struct profile *profile, size_t lines);
/* What --longest asks for. */
void print_longest(struct destination *dest, const struct profile *profile);

/* "deadlocks", "causes" and "longest", as members of the object that is open. 0 is no limit. */
void json_causes(struct json *json, const struct profile *profile, size_t limit);
/* The first two of those, from a blame that the caller has built. */
void json_blame(struct json *json, struct blame *blame);
