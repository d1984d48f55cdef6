/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

/* What perf events this user may have here. */
struct perf_access {
	bool sees_kernel; /* samples in the kernel, with its stacks, and at context switches */
	bool sees_cpus; /* events for all that runs on a CPU, and not just for a thread */
	u32 max_hz;
};

/* Fails if there are none at all. */
int perf_access_probe(struct perf_access *access, struct error *err);
