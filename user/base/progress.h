/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * One line on standard error, if that is a terminal and the work has lasted for a second. The
 * label must outlive the step. Calling it again begins the next step.
 */
void progress_step(const char *label);
/* Without this, a step shows the time alone. */
void progress_set(u64 done, u64 total);
/* Takes the line away. Call it before anything else is written to the terminal. */
void progress_stop(void);
