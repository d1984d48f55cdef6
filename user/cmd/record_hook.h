/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Runs --on-output's command on each finished file, one at a time, from a process of its own. The
 * recorder only drops a path into a queue, so a slow or failing command cannot hold it up.
 */
struct hook {
	pid_t pid; /* 0 without one */
	int socket;
};

/* The command is split into words as a shell would, but no shell runs it. */
int hook_check(const char *command, struct error *err);
/* Call it before any thread is started. */
int hook_start(struct hook *hook, const char *command, bool as_root, bool diverts_output,
	       struct error *err);
void hook_run(const struct hook *hook, const char *path);
/* Gives the queue a while to empty, and then leaves it to go on alone. */
void hook_finish(struct hook *hook);
