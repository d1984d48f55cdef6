/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/* Finding, loading and probing the kernel module. */

#define MODULE_NAME "hrsampler"

bool module_is_loaded(void);
/* Loads the installed module, if there is one and we are root. Returns whether it is loaded. */
bool module_load(void);

/* What modinfo says of a path, or of MODULE_NAME for the installed one. False if nothing. */
bool module_field(const char *module, const char *field, char *value, size_t size);

struct module_probe {
	const char *device_path;
	int open_errno; /* unless this is 0, the rest is unknown */
	u32 abi_version, wanted_abi_version;
	bool takes_our_tables;
	u32 default_hz, max_hz;
};

/* Asks the loaded module about itself. It loads nothing. */
struct module_probe module_probe(void);
