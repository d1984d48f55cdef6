/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "profile/instant.h"

/* Those with one stack and state are listed together. */
void write_dump_text(struct destination *dest, const struct profile *profile,
		     const struct instant *instant);
void write_dump_json(struct destination *dest, const struct profile *profile,
		     const struct instant *instant);
