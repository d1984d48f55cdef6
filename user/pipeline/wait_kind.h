/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "capture/events.h"
#include "naming/frames.h"

/* Tells what a blocked thread was waiting for. docs/waits.md gives the rules. */
struct wait_kinds {
	struct frames *frames;
	struct map by_kernel_address, clues_by_address; /* what the function there says, plus 1 */
};

/* It also gives the system call, which the kernel frames may tell where the source could not. */
enum state wait_kind(struct wait_kinds *kinds, const struct raw_sample *raw, s32 *syscall);
