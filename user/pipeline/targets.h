/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/device.h"
#include "capture/watcher.h"
#include "pipeline/session.h"

/* A session's targets: checked, described, and made known to the module and the watcher. */
struct targets {
	const struct session_options *options;
	struct pid_list processes; /* that hold the ids */
	int cgroup_fd;
	char *description;
};

int targets_init(struct targets *targets, const struct session_options *options, struct error *err);
void targets_deinit(struct targets *targets);

/* Fills in the scope. */
void targets_configure(const struct targets *targets, struct hrs_config *config);
enum watch targets_watch(const struct targets *targets);
int targets_attach(struct targets *targets, struct device *device, struct watcher *watcher,
		   struct error *err);
