/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* A source that plays a stream as fast as the recorder takes it. */
struct source *player_open(const char *path, struct error *err);
/* A source that passes on another's events, and saves them as a stream. It drops kernel frames. */
struct source *saver_open(struct source *inner, const char *path);
