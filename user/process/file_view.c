// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/file_view.h"

#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"

/* The kernel's headers have these from 5.17 on. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
#ifndef CEPH_SUPER_MAGIC
#define CEPH_SUPER_MAGIC 0x00c36400
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xff534d42
#define SMB2_SUPER_MAGIC 0xfe534d42
#endif

/* Never freed, only used again, so that the signal handler can walk the list without a lock. */
struct guarded_range {
	const u8 *_Atomic start;
	atomic_size_t size;
	atomic_bool lost_bytes;
	struct guarded_range *next, *next_unused;
};

static struct guarded_range *_Atomic all_ranges;
static struct guarded_range *unused_ranges;
static pthread_mutex_t ranges_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier_action;
static size_t page_size;

static void on_bus_error(int signal, siginfo_t *info, void *context)
{
	for (struct guarded_range *range = all_ranges; range; range = range->next) {
		const u8 *start = range->start;
		size_t size = range->size, offset = (uintptr_t)info->si_addr - (uintptr_t)start;

		if (info->si_code != BUS_ADRERR || !start || offset >= size)
			continue;
		offset -= offset % page_size;
		range->lost_bytes = true;
		if (mmap((void *)(start + offset), size - offset, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
			return;
	}
	if (earlier_action.sa_flags & SA_SIGINFO) {
		earlier_action.sa_sigaction(signal, info, context);
		return;
	}
	sigaction(signal, &earlier_action, NULL);
	raise(signal);
}

static struct guarded_range *guard(const u8 *start, size_t size)
{
	pthread_mutex_lock(&ranges_lock);
	if (!page_size) {
		struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };

		page_size = sysconf(_SC_PAGESIZE);
		sigaction(SIGBUS, &action, &earlier_action);
	}

	struct guarded_range *range = unused_ranges;

	if (range) {
		unused_ranges = range->next_unused;
	} else {
		range = xcalloc(1, sizeof(*range));
		range->next = all_ranges;
		all_ranges = range;
	}
	range->lost_bytes = false;
	range->size = size;
	range->start = start;
	pthread_mutex_unlock(&ranges_lock);
	return range;
}

bool file_view_map(struct file_view *view, int fd, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	*view = (struct file_view){ .bytes = bytes, .size = size, .guard = guard(bytes, size) };
	return true;
}

void file_view_unmap(struct file_view *view)
{
	if (!view->guard)
		return;
	pthread_mutex_lock(&ranges_lock);
	view->guard->start = NULL;
	view->guard->next_unused = unused_ranges;
	unused_ranges = view->guard;
	pthread_mutex_unlock(&ranges_lock);
	munmap((void *)view->bytes, view->size);
	*view = (struct file_view){ 0 };
}

bool file_view_lost_bytes(const struct file_view *view)
{
	return view->guard && view->guard->lost_bytes;
}

void file_view_release_pages(const void *bytes)
{
	for (struct guarded_range *range = all_ranges; bytes && range; range = range->next) {
		if (range->start == bytes)
			madvise((void *)bytes, range->size, MADV_DONTNEED);
	}
}

bool file_is_remote(int fd)
{
	struct statfs info;

	if (fstatfs(fd, &info))
		return true;
	switch ((u32)info.f_type) {
	case FUSE_SUPER_MAGIC:
	case NFS_SUPER_MAGIC:
	case CEPH_SUPER_MAGIC:
	case CIFS_SUPER_MAGIC:
	case SMB2_SUPER_MAGIC:
	case AFS_FS_MAGIC:
	case V9FS_MAGIC:
		return true;
	default:
		return false;
	}
}

u8 *file_copy(int fd, size_t size)
{
	u8 *bytes = xmalloc(size);

	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, bytes + done, size - done, (off_t)done);

		if (got <= 0) {
			free(bytes);
			return NULL;
		}
		done += got;
	}
	return bytes;
}
