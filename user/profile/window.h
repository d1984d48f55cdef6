/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"
#include "recording/reader.h"

/* The latest samples of a recording that is growing. Set the first two, and leave the rest zero. */
struct window {
	struct reader *reader;
	u64 length_ns;
	ARRAY(struct sample) samples;
	struct view view;
	struct profile profile;
};

/* Takes in what was flushed, and lets go of what is too old. The profile stays as it was. */
void window_read(struct window *window);
/* Makes the profile afresh. */
int window_build(struct window *window, struct error *err);
void window_free(struct window *window);
