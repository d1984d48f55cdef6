/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* The live view of top: the whole terminal, until it is closed. */
struct screen;

enum screen_request {
	SCREEN_NOTHING,
	SCREEN_QUIT,
	SCREEN_TOGGLE_IDLE,
};

/* Until it is closed, what goes to standard error is held back. */
struct screen *screen_open(struct error *err);
void screen_close(struct screen *screen);

/* The profile must stay as it is until the next one is shown. */
void screen_show(struct screen *screen, const struct profile *profile);
/* Handles a key, waiting a tenth of a second at most. */
enum screen_request screen_poll(struct screen *screen);
bool screen_is_paused(const struct screen *screen);
