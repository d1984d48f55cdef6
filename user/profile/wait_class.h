/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/*
 * Whether a trace waits for a lock that another thread holds, as opposed to an event such as new
 * work. To the kernel both are futexes, so it goes by the functions. own is from own_code_find().
 */
bool trace_awaits_lock(const struct profile *profile, const struct trace *trace, const bool *own);
