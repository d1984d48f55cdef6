/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CHAIN_H
#define HRS_CHAIN_H

#include "runtimes/walker.h"

/* Bounds a walk along linked frames, of which at most every other one is left out. */
struct hrs_chain {
	u64 mark;
	u32 marked_depth, steps_left;
	u32 lap, runs_left;
};

#define HRS_CHAIN_START                                   \
	{                                                 \
		.steps_left = 1, .lap = 1, .runs_left = 1 \
	}

/* Brent's method finds a cycle. The first frames, as many as the cycle is long, hold no repeat. */
static __always_inline bool hrs_chain_goes_on(struct hrs_walker *walk, struct hrs_chain *chain,
					      u64 frame, s32 work_of_a_step)
{
	if (unlikely(frame == chain->mark)) {
		walk->section->nr_frames = hrs_walker_depth(walk) - chain->marked_depth;
		return false;
	}
	if (likely(--chain->steps_left))
		return true;
	chain->steps_left = HRS_FRAMES_A_RUN;
	/* Steps that are paid for and never taken must not cost the outermost functions their work. */
	if (unlikely(walk->work < 2 * HRS_FRAMES_A_RUN * work_of_a_step) && !walk->refill)
		chain->steps_left = walk->work > 0 ? walk->work / (2 * work_of_a_step) + 1 : 1;
	if (!hrs_spend(walk, (s32)chain->steps_left * work_of_a_step))
		return false;
	if (--chain->runs_left)
		return true;
	if (chain->lap > 2 * walk->max_depth / HRS_FRAMES_A_RUN + 2)
		return false;
	chain->mark = frame;
	chain->marked_depth = hrs_walker_depth(walk);
	chain->runs_left = chain->lap;
	chain->lap *= 2;
	return true;
}

#endif
