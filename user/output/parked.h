/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "output/json_writer.h"
#include "profile/profile.h"

#define FEWEST_PARKED_LINES 8
#define ROOMY_PARKED_LINES 30

/*
 * Where parked tasks waited, in at most so many lines: FEWEST_PARKED_LINES or more, or 0 for all
 * that it takes. From ROOMY_PARKED_LINES on, lists wrap and idle tasks get a table beyond those.
 * It begins with a blank line, and prints nothing for a profile without tasks.
 */
void print_parked(struct destination *dest, const struct profile *profile, size_t lines);
/* The same as the member "tasks" of the object that is open; null without any. */
void json_parked(struct json *json, const struct profile *profile);
/* For a format that has one total. */
void notice_tasks_left_out(const struct profile *profile);
