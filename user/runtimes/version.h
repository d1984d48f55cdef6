/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/image.h"

/* For a runtime's problem. */
#define UNKNOWN_VERSION "that version is not known to this hrsample"
#define UNKNOWN_BUILD "this build's frames are not laid out as its version's are"

struct version {
	u32 major, minor, micro;
	bool is_settled; /* a release or a candidate: the layouts of alphas and betas still change */
};

/* Finds the first text such as "3.10.0rc1" among those that a function uses. */
bool version_used_by(const struct image *image, u64 function, struct version *version);
