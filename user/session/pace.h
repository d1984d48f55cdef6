/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

/* Has a source hand over its samples more often than it was set up to, for as long as that is wanted. */
struct pace;

struct pace *pace_create(struct source *source);
/* Before the source is closed. */
void pace_destroy(struct pace *pace);
/* 0 ends it. */
void pace_set(struct pace *pace, u32 every_ms);
