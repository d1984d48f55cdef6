// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/version.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define MAX_CONSTANTS 512

static bool parse(const char *text, struct version *version)
{
	u32 parts[3];
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++, text = end + 1) {
		if (!isdigit((u8)*text))
			return false;
		parts[i] = strtoul(text, &end, 10);
		if (*end != '.' && i + 1 < ARRAY_SIZE(parts))
			return false;
	}
	*version = (struct version){ parts[0], parts[1], parts[2],
				     parts[2] || !isalpha((u8)*end) || !strncasecmp(end, "rc", 2) };
	return true;
}

bool version_used_by(const struct image *image, u64 function, struct version *version)
{
	u64 constants[MAX_CONSTANTS];
	size_t count = image_constants(image, function, constants, ARRAY_SIZE(constants));
	char text[16] = "";

	for (size_t i = 0; i < count; i++) {
		if (image_read(image, constants[i], text, sizeof(text) - 1) && parse(text, version))
			return true;
	}
	return false;
}
