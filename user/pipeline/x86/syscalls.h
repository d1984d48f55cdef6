/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/events.h"

/* What a thread that blocks in this system call waits for; STATE_RUNNING if the call does not tell. */
enum state syscall_wait_kind(const struct raw_wait *wait);
/* The call among those that a kernel function of this name serves, or SYSCALL_UNKNOWN. */
s32 syscall_of_function(const char *function);
