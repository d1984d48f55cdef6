/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/recording.h"
#include "symbols/options.h"

struct rename_result {
	u64 frames; /* in files and the kernel */
	u64 named, improved, unnamed; /* newly; with lines or inlined calls; still */
};

/*
 * Names a recording's frames again, in memory, from the files on this machine that match its build
 * ids. No frame loses what it had. Warnings go to standard error.
 */
struct rename_result rename_recording(struct recording *recording,
				      const struct naming_options *options);
