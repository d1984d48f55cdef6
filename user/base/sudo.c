// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/sudo.h"

#include <grp.h>
#include <pwd.h>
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

int sudo_become_caller(void)
{
	const struct passwd *entry;
	struct user user;

	if (!sudo_caller(&user))
		return 0;
	entry = getpwuid(user.uid);
	if (entry) {
		setenv("HOME", entry->pw_dir, 1);
		setenv("USER", entry->pw_name, 1);
		setenv("LOGNAME", entry->pw_name, 1);
	}
	if (entry ? initgroups(entry->pw_name, user.gid) : setgroups(0, NULL))
		return -1;
	return setgid(user.gid) ?: setuid(user.uid);
}
