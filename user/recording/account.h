/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "recording/types.h"

/*
 * The account in words, as record closes and report opens with it. It ends with a full stop and
 * no newline, so that the caller can go on with the line.
 */
void account_print(FILE *out, const struct recording_header *header, const struct account *account);

/* One line on why a recording may hold no samples, or NULL if it has some. */
const char *account_why_empty(const struct recording_header *header, const struct account *account);

/* "cpu", "wall" or "offcpu", as --mode takes them. */
const char *mode_name(enum mode mode);
/* "CPU time", "wall-clock time" or "off-CPU time" */
const char *mode_time_name(enum mode mode);
/* A counter's key in JSON: "lost_samples". */
const char *counter_name(enum counter counter);
