/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/vm/objects.h"

/*
 * Within an epoch, what a caller's frame stands for follows from its return address and at most two
 * of its words. This is a cache of that, and of the way to the next frame.
 */
struct frame_recipe {
	struct vm_locations locations;
	bool adds_address; /* before those */
	struct code_range *range; /* of that address */
	s16 words[2]; /* that decide, by their offsets from bp; 0 for none */
	/* With a size, it ends in the caller's bp and the return address. Without one, it goes by bp. */
	u32 size;
	s16 caller_sp; /* where a frame that goes by bp keeps that; or 0 */
};

/* Adds the frame in hand and its callers for as long as they are known. */
void known_frames_follow(struct vm_walk *walk);

/*
 * For the frame in hand, before the walk has moved on. It is left out unless the object from which
 * its names come, if there is one, lasts for all of the sample's epoch.
 */
void known_frames_add(struct vm_walk *walk, const struct vm_object *object,
		      struct frame_recipe recipe);
