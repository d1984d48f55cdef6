/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "output/destination.h"
#include "profile/annotation.h"

/* Where to look for files that are no longer where they were recorded. Either may be NULL. */
struct annotate_options {
	const char *source_dir, *binary;
};

void write_annotation(struct destination *dest, const struct profile *profile,
		      const struct annotation *annotation, const struct annotate_options *options);
