/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/ration.h"

/* Which processes have each pipe and socket open. All zeroes is an empty one. */
struct file_users {
	ARRAY(struct file_user) users;
	struct map latest; /* from an inode to a place in users, plus 1 */
	struct ration ration;
	u64 next_ns;
	bool is_whole;
};

void file_users_free(struct file_users *users);

/*
 * The one process that has a pipe or a socket open for S_IRUSR or S_IWUSR, or 0. A process that
 * has handed it down and waits for its child does not count, nor does the one that asks.
 */
u32 file_users_only(struct file_users *users, u64 inode, u32 access, u32 asker);
