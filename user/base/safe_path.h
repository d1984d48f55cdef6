/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/*
 * Where a path leads, found without following any link that another user could have aimed at our
 * files. It is held by its folder's descriptor, so that renaming a folder later changes nothing.
 */
struct place {
	int folder;
	char *name; /* no link, unless it is one of /proc's, as behind /dev/stdout */
	bool exists, is_proc_link;
	struct stat status; /* of what is there */
};

int place_find(struct place *place, const char *path, struct error *err);
void place_free(struct place *place);

/* Root, this process's user, or the user who called sudo. */
bool owner_is_trusted(uid_t owner);
