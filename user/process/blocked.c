// SPDX-License-Identifier: GPL-2.0-or-later
/* Nothing here opens or stats a target's file, which could hang on its mount. */
#include "process/blocked.h"

#include <fnmatch.h>
#include <hrsampler/x86/syscalls.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "process/target_memory.h"
#include "process/thread_stat.h"

#define ARGUMENTS_IN_PROC 6

/* The file has the call's number, its arguments unless that is -1, and then sp and pc. */
bool blocked_read_call(u32 tid, struct system_call *call, u64 *sp, u64 *pc)
{
	char text[256], *at;
	s32 number;

	if (!thread_read_file(tid, "syscall", text, sizeof(text)))
		return false;
	number = (s32)strtol(text, &at, 10);
	if (at == text)
		return false;
	for (u32 i = 0; number >= 0 && i < ARGUMENTS_IN_PROC; i++) {
		u64 argument = strtoull(at, &at, 16);

		if (i < ARRAY_SIZE(call->arguments))
			call->arguments[i] = argument;
	}
	call->number = number;
	*sp = strtoull(at, &at, 16);
	*pc = strtoull(at, &at, 16);
	return true;
}

static bool read_link(u32 tid, s32 fd, char link[PATH_MAX])
{
	char path[48];
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%u/fd/%d", tid, fd);
	size = readlink(path, link, PATH_MAX - 1);
	link[size > 0 ? size : 0] = '\0';
	return size > 0;
}

/* 0 before Linux 5.14. */
static u64 read_inode(u32 tid, s32 fd)
{
	char name[32], text[256];
	const char *at;

	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	at = thread_read_file(tid, name, text, sizeof(text)) ? strstr(text, "\nino:") : NULL;
	return at ? strtoull(at + strlen("\nino:"), NULL, 10) : 0;
}

static void take_path(u32 tid, const char *path, struct open_file *file)
{
	size_t length = strlen(path);

	file->mode = S_IFREG;
	file->device = hash_bytes(path, length);
	file->inode = read_inode(tid, file->fd) ?: 1;
	if (length > MAX_FILE_NAME)
		path = text_basename(path);
	file->name_size = strnlen(path, MAX_FILE_NAME);
	memcpy(file->name, path, file->name_size);
}

void blocked_read_file(u32 pid, u32 tid, const struct system_call *call, struct open_file *file)
{
	enum hrs_descriptor_place place = hrs_descriptor_place(call->number, call->arguments[1]);
	char link[PATH_MAX];

	*file = (struct open_file){ .fd = (s32)call->arguments[0] };
	if (!place ||
	    (place == HRS_DESCRIPTOR_IN_MEMORY &&
	     !target_read_memory((struct task_ids){ pid, tid }, call->arguments[0], &file->fd,
				 sizeof(file->fd))) ||
	    !read_link(tid, file->fd, link))
		return;
	if (*link == '/') {
		take_path(tid, link, file);
	} else if (!fnmatch("pipe:\\[*", link, 0) || !fnmatch("socket:\\[*", link, 0)) {
		file->mode = *link == 'p' ? S_IFIFO : S_IFSOCK;
		file->inode = strtoull(strchr(link, '[') + 1, NULL, 10);
	}
}

char *blocked_file_path(u32 tid, const struct open_file *file)
{
	char link[PATH_MAX];
	u64 inode;

	if (!read_link(tid, file->fd, link) || *link != '/' ||
	    strncmp(text_basename(link), file->name, file->name_size) != 0)
		return NULL;
	inode = read_inode(tid, file->fd);
	return !inode || inode == file->inode ? xstrdup(link) : NULL;
}
