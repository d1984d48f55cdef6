/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/sink.h"
#include "profile/profile.h"

/* The profile is of one recording. */
void write_info_text(struct sink *sink, const struct profile *profile);
void write_info_json(struct sink *sink, const struct profile *profile);
