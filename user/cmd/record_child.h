/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The command that record runs. It is forked early and held, so that its exec is sampled. */
struct child {
	pid_t pid; /* 0 without one */
	int socket;
	const char *name;
};

/*
 * Call it before any thread is started or any signal's handling is changed. With
 * diverts_output, its standard output goes to standard error.
 */
int child_fork(struct child *child, char **command, bool as_root, bool diverts_output,
	       struct error *err);
/* Lets it exec. Returns 0, or the exit status for why it could not. */
int child_release(struct child *child, struct error *err);
/* Returns its exit status as a shell gives it, without reaping it. One that was never released just ends. */
int child_wait(const struct child *child);
/* It stays to be waited for. */
bool child_has_ended(const struct child *child);
