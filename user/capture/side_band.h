/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf_rings.h"

/*
 * perf's side band: a dummy event on each CPU, which samples nothing and reports every fork,
 * exec, exit and executable mapping on the machine. Returns the errno of a failure, or 0.
 */
int side_band_open(struct perf_rings *rings, int epoll_fd);
