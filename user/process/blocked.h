/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/* What a blocked thread is blocked in. Reading that takes the right to trace it, and disturbs nothing. */

struct system_call {
	u64 arguments[5];
	s32 number; /* -1 outside one */
};

#define MAX_FILE_NAME 112

/* What a descriptor stands for. */
struct open_file {
	u64 inode; /* 0 for none; then the rest means nothing */
	u32 device; /* with the inode, it tells files apart */
	s32 fd;
	u16 mode; /* its S_IFMT part */
	u16 name_size;
	u16 family, protocol, own_port, peer_port; /* of a socket; the family is 0 if unknown */
	u32 reserved;
	/* A path, or without any slash its last part; the address of a Unix socket; or a peer's IP address. */
	char name[MAX_FILE_NAME];
};

/* False if the thread is not blocked, or cannot be read. */
bool blocked_read_call(u32 tid, struct system_call *call, u64 *sp, u64 *pc);
/* The file on which that call waits, if any. A socket gets no address here. */
void blocked_read_file(u32 pid, u32 tid, const struct system_call *call, struct open_file *file);
/* The whole path, to be freed, if the descriptor is still that file's; or NULL. */
char *blocked_file_path(u32 tid, const struct open_file *file);
