/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/file_users.h"
#include "process/sockets.h"

/* Finds out from outside whom a thread is waiting for now. All zeroes is one that has not yet looked. */
struct holders {
	struct sockets sockets;
	struct file_users users;
	char *locks; /* the text of /proc/locks, or NULL */
	u64 locks_ns; /* when it was read */
	struct ration locks_ration;
};

struct holder {
	u32 pid; /* 0 if there is none */
	u32 tid; /* 0 if it may be any thread of that process */
	char comm[16];
	bool is_peer; /* it has the other end, which promises less than holding a lock does */
};

void holders_free(struct holders *holders);

/*
 * The thread must still be in the call that it has been in since that time. Peers cost a look at
 * every process, and so are optional.
 */
struct holder holders_find(struct holders *holders, u32 pid, u32 tid,
			   const struct system_call *call, const struct open_file *file,
			   u64 since_ns, bool wants_peer);
