// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"

struct kept_root {
	bool is_kept;
	int fd;
	u64 mount, inode;
	u32 users[8]; /* the first processes seen in it that have not ended; 0 for none */
};

static struct kept_root kept_roots[KEPT_ROOTS];
static size_t next_evicted;
static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;

size_t target_path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path), mark_length = sizeof(mark) - 1;

	if (length > mark_length && !strcmp(path + length - mark_length, mark))
		return length - mark_length;
	return length;
}

/* O_PATH touches neither a FIFO nor a device. */
static int locate(int root, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = -1;

	if (root == AT_FDCWD)
		return open(path, (int)how.flags);
	/* A rename or a mount anywhere in the system makes ".." ask for another try. */
	for (int tries = 0; tries < 8; tries++) {
		fd = (int)syscall(__NR_openat2, root, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

/* Takes over the located descriptor. O_NONBLOCK keeps a lease from holding us up. */
static int open_located(int located, bool wanted)
{
	char path[40];
	int fd = -1;

	if (located < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", located);
	if (wanted)
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	close(located);
	return fd;
}

static bool is_regular(int located, struct stat *status)
{
	return located >= 0 && !fstat(located, status) && S_ISREG(status->st_mode);
}

int target_open_directory(int root, const char *path)
{
	return locate(root, path, O_DIRECTORY);
}

int target_open_file(int root, const char *path, struct stat *status)
{
	int located = locate(root, path, 0);

	return open_located(located, is_regular(located, status));
}

/* The one that has this root, else a free one, else the next to make room. */
static struct kept_root *slot_for(const struct statx *status)
{
	struct kept_root *unused = NULL;

	for (struct kept_root *root = kept_roots; root < kept_roots + KEPT_ROOTS; root++) {
		if (!root->is_kept)
			unused = root;
		else if (root->mount == status->stx_mnt_id && root->inode == status->stx_ino)
			return root;
	}
	return unused ? unused : &kept_roots[next_evicted++ % KEPT_ROOTS];
}

static void add_user(struct kept_root *root, u32 pid)
{
	u32 *unused = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(root->users); i++) {
		if (root->users[i] == pid)
			return;
		unused = root->users[i] ? unused : &root->users[i];
	}
	if (unused)
		*unused = pid;
}

static void keep_root(int fd, u32 pid)
{
	struct statx status;
	int evicted = -1;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return;
	pthread_mutex_lock(&roots_lock);

	struct kept_root *root = slot_for(&status);

	if (!root->is_kept || root->mount != status.stx_mnt_id || root->inode != status.stx_ino) {
		evicted = root->is_kept ? root->fd : -1;
		*root = (struct kept_root){ .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
					    .mount = status.stx_mnt_id,
					    .inode = status.stx_ino };
		root->is_kept = root->fd >= 0;
	}
	add_user(root, pid);
	pthread_mutex_unlock(&roots_lock);
	if (evicted >= 0)
		close(evicted);
}

static int open_root(u32 task)
{
	char path[40];

	snprintf(path, sizeof(path), "/proc/%u/root", task);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int target_open_root(u32 pid)
{
	int fd = open_root(pid);

	if (fd >= 0)
		keep_root(fd, pid);
	return fd;
}

int target_open_kept_root(size_t index)
{
	pthread_mutex_lock(&roots_lock);

	int fd = kept_roots[index].is_kept ? fcntl(kept_roots[index].fd, F_DUPFD_CLOEXEC, 0) : -1;

	pthread_mutex_unlock(&roots_lock);
	return fd;
}

static bool is_unused(const struct kept_root *root)
{
	for (size_t i = 0; i < ARRAY_SIZE(root->users); i++) {
		if (root->users[i])
			return false;
	}
	return true;
}

bool target_process_ended(u32 pid)
{
	bool left_unused = false;

	pthread_mutex_lock(&roots_lock);
	for (struct kept_root *root = kept_roots; root < kept_roots + KEPT_ROOTS; root++) {
		for (size_t i = 0; root->is_kept && i < ARRAY_SIZE(root->users); i++) {
			if (root->users[i] == pid) {
				root->users[i] = 0;
				left_unused |= is_unused(root);
			}
		}
	}
	pthread_mutex_unlock(&roots_lock);
	return left_unused;
}

static void close_roots(bool all)
{
	for (struct kept_root *root = kept_roots; root < kept_roots + KEPT_ROOTS; root++) {
		pthread_mutex_lock(&roots_lock);

		int fd = root->is_kept && (all || is_unused(root)) ? root->fd : -1;

		root->is_kept &= fd < 0;
		pthread_mutex_unlock(&roots_lock);
		if (fd >= 0)
			close(fd);
	}
}

void target_close_unused_roots(void)
{
	close_roots(false);
}

void target_forget_roots(void)
{
	close_roots(true);
}

/* A time in the future is another machine's clock, and says nothing. */
static bool is_after_mapping(const struct timespec *stamp, const struct mapping_report *report)
{
	u64 now = clock_ns(CLOCK_REALTIME), age = monotonic_ns() - report->time_ns;
	u64 then = (u64)stamp->tv_sec * NS_PER_SEC + (u64)stamp->tv_nsec;

	return report->time_ns && then <= now && now - then < age;
}

static bool has_path(int located, const char *expected)
{
	char link[40], path[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", located);

	ssize_t length = readlink(link, path, sizeof(path) - 1);

	if (length < 0)
		return false;
	path[length] = '\0';
	return target_path_length(path) == target_path_length(expected) &&
	       !strncmp(path, expected, target_path_length(path));
}

enum route {
	BY_MAPPING,
	BY_OWN_ROOT,
	BY_GUESSED_ROOT,
};

static bool is_mapped_file(int located, const struct mapping_report *report, enum route route,
			   struct stat *status)
{
	struct statfs system;

	if (!is_regular(located, status))
		return false;

	/*
	 * The number may have passed to a new file, or the file been rewritten. Deleting changes
	 * ctime too, so a file that is still mapped is refused only if it was also written.
	 */
	bool changed = is_after_mapping(&status->st_ctim, report);

	if (changed && (route != BY_MAPPING || is_after_mapping(&status->st_mtim, report)))
		return false;
	if (status->st_ino == report->inode && status->st_dev == report->device)
		return true;
	if (fstatfs(located, &system))
		return false;
	if (system.f_type != OVERLAYFS_SUPER_MAGIC)
		return status->st_ino == report->inode &&
		       (route == BY_MAPPING || system.f_type == BTRFS_SUPER_MAGIC);
	/* With xino, the top bits hold the layer. */
	if (status->st_ino << 16 == report->inode << 16)
		return true;
	/* A file that was copied up shows the number that it had in the layer below. */
	return route == BY_MAPPING ? has_path(located, report->path) : route == BY_OWN_ROOT;
}

/* Takes over the root. */
static int open_under(int root, const struct mapping_report *report, enum route route,
		      struct stat *status)
{
	if (root < 0)
		return -1;

	int located = locate(root, report->path, O_NOFOLLOW);

	close(root);
	return open_located(located, is_mapped_file(located, report, route, status));
}

int target_open_mapped(const struct mapping_report *report, struct stat *status)
{
	/* A process whose first thread has left shows its mappings only through another. */
	u32 task = report->tid ? report->tid : report->pid;
	char path[80];

	snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, task, report->start,
		 report->end);

	int located = locate(AT_FDCWD, path, 0), root = target_open_root(report->pid);
	int fd = open_located(located, is_mapped_file(located, report, BY_MAPPING, status));

	if (root < 0 && task != report->pid)
		root = open_root(task);
	if (fd < 0)
		fd = open_under(root, report, BY_OWN_ROOT, status);
	else if (root >= 0)
		close(root);
	if (fd < 0)
		fd = open_under(target_open_directory(AT_FDCWD, "/"), report, BY_GUESSED_ROOT,
				status);
	for (size_t i = 0; fd < 0 && i < KEPT_ROOTS; i++)
		fd = open_under(target_open_kept_root(i), report, BY_GUESSED_ROOT, status);
	return fd;
}
