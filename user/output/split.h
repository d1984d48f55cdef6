/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/json_writer.h"
#include "output/report.h"

/* Both write nothing for a profile without interpreted code. A limit of 0 is none. */
void print_split(struct destination *dest, const struct profile *profile, bool by_total,
		 size_t limit);
/* The member "split" of the object that is open. */
void json_split(struct json *json, const struct profile *profile,
		const struct report_options *options);
