/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <fnmatch.h>
#include <string.h>

#include "base/types.h"

struct binary;

/* An executable range of a process, as the kernel reported it. */
struct mapping_report {
	u32 pid, tid;
	u64 time_ns; /* on the kernel's monotonic clock */
	u64 start, end, offset;
	u64 device, inode; /* on overlayfs and btrfs, the device is not the one that stat gives */
	u64 inode_generation; /* 0 when it came from /proc */
	const char *path; /* may end in " (deleted)"; "[vdso]"; "" or "//anon" without a file */
	bool is_data; /* it is not executable after all; only where all mappings were asked for */
	bool is_shared; /* only from /proc */
};

/* A runtime maps its jitdump as code for a moment or for good, so that profilers find it. */
static inline bool path_is_jitdump(const char *path)
{
	return !fnmatch("jit-*.dump*", basename(path), 0);
}

/* The same range in an address space, for the time in which it was there. */
struct mapping {
	u64 start, end, offset;
	u64 from_ns, until_ns;
	struct binary *binary; /* NULL for anonymous memory, which holds generated code */
	bool is_moved; /* the memory is not the file's, but was found to hold its bytes */
};
