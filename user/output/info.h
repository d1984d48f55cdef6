/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "profile/profile.h"

/* The profile is of one recording. */
void write_info_text(struct destination *dest, const struct profile *profile);
void write_info_json(struct destination *dest, const struct profile *profile);
