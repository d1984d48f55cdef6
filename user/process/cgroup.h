/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

/*
 * Finds a cgroup's folder from its path, a systemd unit's name or the start of a container's id.
 * The caller frees the path. *name points into it, after the mount point.
 */
char *cgroup_find(const char *typed, const char **name, struct error *err);
