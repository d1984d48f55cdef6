/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"

/* Says how many threads should unwind, by how busy the pipeline's own has been. */
struct load {
	u32 workers, max_workers; /* the pipeline's own thread counts as one */
	u64 window_ns, busy_ns, copies; /* of the current window */
};

#define LOAD_WINDOW_NS (100 * NS_PER_MS)
/* With fewer in a window, the time went on something that other threads can't take. */
#define LOAD_FEWEST_COPIES 200

/* Counts a stretch of work. More come at once, since copies are lost meanwhile, and go one by one. */
static inline void load_note(struct load *load, u64 from_ns, u64 to_ns)
{
	u64 length_ns = to_ns - load->window_ns;

	load->busy_ns += to_ns - from_ns;
	if (length_ns < LOAD_WINDOW_NS)
		return;
	if (load->busy_ns > length_ns / 4 * 3 && load->copies >= LOAD_FEWEST_COPIES)
		load->workers = min_u64(2ULL * load->workers, load->max_workers);
	else if (load->busy_ns < length_ns / 4 && load->workers > 1)
		load->workers--;
	load->window_ns = to_ns;
	load->busy_ns = load->copies = 0;
}
