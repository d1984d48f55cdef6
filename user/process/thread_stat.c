// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/thread_stat.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
/* As proc(5) numbers them. */
#define STATE_FIELD 3
#define PARENT_FIELD 4
#define FLAGS_FIELD 9
#define REAPED_USER_FIELD 16
#define REAPED_SYSTEM_FIELD 17
#define BIRTH_FIELD 22
#define CPU_FIELD 39

/* Not /proc/TID/stat, which sums over the whole process. */
bool thread_read_file(u32 tid, const char *name, char *text, size_t size)
{
	char path[64];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", tid, tid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, size - 1);
	close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static u64 number_in_field(const char *at_state, int field)
{
	for (int i = STATE_FIELD; i < field && *at_state; i++)
		at_state = strchrnul(at_state + 1, ' ');
	return strtoull(at_state, NULL, 10);
}

/* The name may hold anything, brackets too. */
bool thread_read_stat(u32 tid, struct thread_stat *stat)
{
	const char *name, *end;
	char text[1024];
	u64 flags, reaped;

	if (!thread_read_file(tid, "stat", text, sizeof(text)))
		return false;
	name = strchr(text, '(');
	end = strrchr(text, ')');
	if (!name || !end || end < name || strlen(end) < 3)
		return false;
	flags = number_in_field(end + 2, FLAGS_FIELD);
	reaped = number_in_field(end + 2, REAPED_USER_FIELD) +
		 number_in_field(end + 2, REAPED_SYSTEM_FIELD);
	*stat = (struct thread_stat){ .state = end[2],
				      .cpu = number_in_field(end + 2, CPU_FIELD),
				      .parent = number_in_field(end + 2, PARENT_FIELD),
				      .birth = number_in_field(end + 2, BIRTH_FIELD),
				      .reaped_ns = reaped * (NS_PER_SEC / sysconf(_SC_CLK_TCK)),
				      .is_kernel = flags & PF_KTHREAD,
				      .is_exiting = flags & PF_EXITING,
				      .is_only_forked = flags & PF_FORKNOEXEC };
	memcpy(stat->comm, name + 1, min_u64(end - name - 1, sizeof(stat->comm) - 1));
	return true;
}

bool thread_read_totals(u32 tid, struct thread_totals *totals)
{
	char text[80], *at;

	if (!thread_read_file(tid, "schedstat", text, sizeof(text)))
		return false;
	totals->running_ns = strtoull(text, &at, 10);
	strtoull(at, &at, 10); /* its time in a run queue */
	totals->runs = strtoull(at, NULL, 10);
	return true;
}

u32 thread_inner_id(u32 tid)
{
	char text[8192], *line;

	if (!thread_read_file(tid, "status", text, sizeof(text)))
		return 0;
	line = strstr(text, "\nNSpid:\t");
	if (!line)
		return tid;
	*strchrnul(line + 1, '\n') = '\0';
	return strtoul(strrchr(line, '\t'), NULL, 10);
}
