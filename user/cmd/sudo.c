// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/sudo.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"

bool sudo_caller(struct user *user)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	u64 uid, gid;

	if (geteuid() || !uid_text || !gid_text || !parse_count(uid_text, &uid) ||
	    !parse_count(gid_text, &gid) || !uid || uid >= UINT32_MAX || gid >= UINT32_MAX)
		return false;
	*user = (struct user){ uid, gid };
	return true;
}
