// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/file_users.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/blocked.h"
#include "process/procfs.h"
#include "process/thread_stat.h"

/* Of the thread's CPU time. A machine with more descriptors than that takes gets no answers. */
#define LONGEST_SCAN_NS (200 * NS_PER_MS)
#define FRESH_FOR_NS (200 * NS_PER_MS)
#define MAX_SHARERS 16

struct file_user {
	u32 pid, access;
	u32 earlier; /* of the same inode: its place plus 1, or 0 */
};

void file_users_free(struct file_users *users)
{
	array_free(&users->users);
	map_free(&users->latest);
}

/* A descriptor's link has the permissions with which it was opened. */
static void add_descriptor(struct file_users *users, u32 pid, int folder, const char *name)
{
	struct stat link = { .st_mode = S_IRUSR | S_IWUSR };
	char target[32] = "";
	const char *number;
	u64 inode;

	if (readlinkat(folder, name, target, sizeof(target) - 1) < 0 ||
	    (*target != 'p' && *target != 's') || !(number = strchr(target, '[')) ||
	    (*target == 'p' && fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW)))
		return;
	inode = strtoull(number + 1, NULL, 10);
	array_push(&users->users,
		   (struct file_user){ pid, link.st_mode, map_get(&users->latest, inode) });
	map_set(&users->latest, inode, users->users.count);
}

static bool add_process(struct file_users *users, u32 pid, u64 deadline_ns)
{
	struct dirent *entry = NULL;
	char path[32];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%u/fd", pid);
	folder = opendir(path);
	if (!folder)
		return true;
	for (u32 count = 0; (entry = readdir(folder)); count++) {
		if (count % 256 == 0 && clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline_ns)
			break;
		add_descriptor(users, pid, dirfd(folder), entry->d_name);
	}
	closedir(folder);
	return !entry;
}

static void scan(struct file_users *users)
{
	u64 deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_SCAN_NS;
	struct pid_list pids = { 0 };

	file_users_free(users);
	procfs_list_processes(&pids);
	users->is_whole = true;
	for (size_t i = 0; i < pids.count && users->is_whole; i++)
		users->is_whole = add_process(users, pids.items[i], deadline_ns);
	array_free(&pids);
}

static bool is_among(u32 pid, const u32 *pids, size_t count)
{
	while (count--) {
		if (pids[count] == pid)
			return true;
	}
	return false;
}

static bool waits_for_child(u32 pid)
{
	struct system_call call;
	u64 sp, pc;

	return blocked_read_call(pid, &call, &sp, &pc) &&
	       (call.number == SYS_wait4 || call.number == SYS_waitid);
}

u32 file_users_only(struct file_users *users, u64 inode, u32 access, u32 asker)
{
	u32 pids[MAX_SHARERS], parents[MAX_SHARERS], only = 0;
	size_t count = 0;

	if (ration_begin(&users->ration) && users->ration.began_ns >= users->next_ns) {
		scan(users);
		ration_end(&users->ration);
		users->next_ns = monotonic_ns() + FRESH_FOR_NS;
	}
	for (u32 at = users->is_whole ? map_get(&users->latest, inode) : 0; at;
	     at = users->users.items[at - 1].earlier) {
		const struct file_user *user = &users->users.items[at - 1];
		struct thread_stat stat;

		if (!(user->access & access) || user->pid == asker ||
		    is_among(user->pid, pids, count) || !thread_read_stat(user->pid, &stat))
			continue;
		if (count == MAX_SHARERS)
			return 0;
		pids[count] = user->pid;
		parents[count++] = stat.parent;
	}
	for (size_t i = 0; i < count; i++) {
		if (is_among(pids[i], parents, count) && waits_for_child(pids[i]))
			continue;
		if (only)
			return 0;
		only = pids[i];
	}
	return only;
}
