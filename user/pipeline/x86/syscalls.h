/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/events.h"

/* What a thread that blocks in this system call waits for; STATE_RUNNING if the call does not tell. */
enum state syscall_wait_kind(const struct system_call *call);
/* The call among those that a kernel function of this name serves, or SYSCALL_UNKNOWN. */
s32 syscall_of_function(const char *function);

enum call_kind {
	CALL_OTHER,
	CALL_SLEEP, /* for a time, and nothing else */
	CALL_POLL,
	CALL_LOCK,
};

enum call_kind syscall_call_kind(const struct system_call *call);
/* Whether it was given a time limit. */
bool syscall_is_timed(const struct system_call *call);
