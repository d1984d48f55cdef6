/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/types.h>

#include "base/types.h"

struct user {
	uid_t uid;
	gid_t gid;
};

/* The user who called sudo. False if we don't run as root under it. */
bool sudo_caller(struct user *user);
/* For good, if there is one. Returns -1 with errno. */
int sudo_become_caller(void);
