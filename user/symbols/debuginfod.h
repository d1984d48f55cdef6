/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/types.h"

/* Whether DEBUGINFOD_URLS names a server. */
bool debuginfod_is_wanted(void);

/*
 * Downloads a DSO's debug file into the user's cache, and returns its path or NULL. It tells of
 * progress and failure on standard error. One thread at a time.
 */
char *debuginfod_fetch(const struct dso *dso);
/* Any thread. The download that is under way gives up, and so do all later ones. */
void debuginfod_interrupt(void);
