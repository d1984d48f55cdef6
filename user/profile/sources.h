/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Once all are read: fills the profile's account, notes and span. Fails if two hold the same time. */
int sources_sum_up(struct profile *profile, struct error *err);
