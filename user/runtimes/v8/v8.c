// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/v8/v8.h"

static void free_layout(void *layout)
{
	struct map *sites = &((struct v8_layout *)layout)->builtin_sites;

	map_for_each(slot, sites)
		free(slot->pointer);
	map_free(sites);
}

const struct vm_kind v8_kind = {
	.files = { "node", "libnode" },
	.state_size = sizeof(struct v8),
	.recognise = v8_recognise,
	.owns = v8_owns,
	.unwind = v8_unwind,
	.free_layout = free_layout,
};
