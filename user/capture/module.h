/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/* The kernel module as a file. */

#define MODULE_NAME "hrsampler"

bool module_is_loaded(void);
/* Loads the installed module, if there is one and we are root. Returns whether it is loaded. */
bool module_load(void);

/* What modinfo says of a path, or of MODULE_NAME for the installed one. False if nothing. */
bool module_field(const char *module, const char *field, char *value, size_t size);
