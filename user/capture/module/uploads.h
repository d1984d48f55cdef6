/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/module/device.h"
#include "capture/source.h"

/* Decides which files are worth a table in the module, and tells it where they are mapped. */
struct uploads {
	const struct device *device;
	struct map files; /* by the binary's index */
	u64 nr_copies;
};

void uploads_free(struct uploads *uploads);
void uploads_forget(struct uploads *uploads, const struct binary *binary);

/* For FEEDBACK_UNWOUND on a sample whose walk stopped for want of a table. */
void uploads_note_stack(struct uploads *uploads, const struct feedback *feedback);
/* Notes the rules of a whole stack that tables lack. A table is replaced once that would pay. */
void uploads_learn(struct uploads *uploads, const struct unwound *unwound);
/* For FEEDBACK_WRONG_RULE. The table goes at once. */
void uploads_mend(struct uploads *uploads, const struct patch *patch);
