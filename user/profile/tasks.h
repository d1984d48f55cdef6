/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Fills profile->tasks from the traces, and finds the idle ones. */
void tasks_build(struct profile *profile);

/* These take a host's name as struct profile_input has it. */
u64 task_key(const char *host, const struct thread *thread);
/* Clean, or NULL. */
const char *process_title(const struct profile *profile, const char *host, u32 pid);

static inline u64 process_key(const char *host, u32 pid)
{
	return hash_u64((uintptr_t)host) + pid;
}
