/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "session/options.h"

/* The targets that a session's options name, checked and described. */
struct targets {
	struct source_targets found;
	char *description;
};

int targets_init(struct targets *targets, const struct session_options *options, struct error *err);
void targets_deinit(struct targets *targets);
