/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/image.h"

struct image_symbol {
	const char *name;
	u64 address, size;
};

/* Visits what a file defines, exported or not. A symbol may come twice. */
void image_visit_symbols(const struct image *image,
			 void (*visit)(void *context, const struct image_symbol *symbol),
			 void *context);

static inline void extents_add_symbol(struct extents *extents, const struct image_symbol *symbol)
{
	if (symbol->size && !extents_hold(extents, symbol->address))
		array_push(extents,
			   (struct extent){ symbol->address, symbol->address + symbol->size });
}

/* What follows a prefix, or NULL. */
static inline const char *text_after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Whether a text begins with one of a list that ends in NULL. */
static inline bool text_begins_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && (**prefixes != *text || !text_after(text, *prefixes)))
		prefixes++;
	return *prefixes;
}
