/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/ration.h"
#include "process/blocked.h"

/* Sockets by their inodes, as the kernel lists them. All zeroes is an empty one. */
struct sockets {
	ARRAY(struct inet_socket) inet; /* of the network namespace that was read last */
	struct map by_inode, by_ends; /* to a place in that, plus 1 */
	struct ration ration;
};

void sockets_free(struct sockets *sockets);

/*
 * Fills in the family and the address of a thread's socket, if it is still open. Returns the inode
 * of its other end if that is on this machine, or 0.
 */
u64 sockets_look_up(struct sockets *sockets, u32 tid, struct open_file *socket);
