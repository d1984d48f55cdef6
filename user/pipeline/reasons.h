/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/threads.h"
#include "process/holders.h"

/* Says why a wait ended, or who holds it up while it lasts. Set the threads, and leave the rest zero. */
struct reasons {
	struct threads *threads;
	struct holders holders;
};

/* Sets a blocked sample's waker, its reason and SAMPLE_CUT_SHORT. Its state and object are set. */
void reasons_explain(struct reasons *reasons, const struct raw_sample *raw, s32 syscall,
		     struct live_thread *thread, struct sample *sample);
