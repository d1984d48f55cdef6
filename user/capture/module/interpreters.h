/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdatomic.h>

#include "capture/module/device.h"
#include "capture/source.h"

/* Describes each process's interpreter to the module, so that samples carry its frames. */
struct interpreters {
	const struct device *device;
	struct runtimes *runtimes;
	atomic_bool has_warned;
};

/* A mapping_hook, whose context is the struct above. It opens only files named like interpreters. */
void interpreters_note_mapping(void *context, u32 pid, const struct mapping *mapping);
/* For FEEDBACK_UNWOUND: finds interpreters under other names, and describes forks. */
void interpreters_note_stack(struct interpreters *interpreters, const struct feedback *feedback);
