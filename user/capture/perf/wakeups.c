// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/wakeups.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cursor.h"

#define FORMAT "events/sched/sched_waking/format"
#define LARGEST_RING (512U << 10)
#define SMALLEST_RING (16U << 10)
#define FIRST_PID_NAMESPACE 0xeffffffcU
/* In the flags that every trace record has: a hard or soft interrupt, or an NMI. */
#define FLAGS_OFFSET 2
#define IN_INTERRUPT 0x58

/* Where tracefs is not mounted, a mount that is attached nowhere serves, and nobody sees it. */
static int open_format(void)
{
	int fd = open("/sys/kernel/tracing/" FORMAT, O_RDONLY | O_CLOEXEC), context, mount = -1;

	if (fd >= 0)
		return fd;
	context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	close(context);
	if (mount < 0)
		return -1;
	fd = openat(mount, FORMAT, O_RDONLY | O_CLOEXEC);
	close(mount);
	return fd;
}

static u64 number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static bool read_format(struct wakeups *wakeups)
{
	int fd = open_format();
	char text[4096];
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size > 0 ? size : 0] = '\0';
	wakeups->tid_offset = number_after(text, "pid_t pid;\toffset:");
	wakeups->id = wakeups->tid_offset ? number_after(text, "\nID: ") : 0;
	return wakeups->id;
}

bool wakeups_open(struct wakeups *wakeups, struct cpu_rings *rings)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_RAW };
	struct stat namespace;
	bool any = false;

	/* The record has the thread's id in the first namespace. */
	if ((!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE) ||
	    !read_format(wakeups))
		return false;
	attr.config = wakeups->id;
	for (u32 cpu = 0; cpu < rings->by_cpu.count; cpu++) {
		struct perf_ring ring = { .fd = perf_open(&attr, -1, (int)cpu, 0),
					  .cpu = cpu,
					  .kind = RING_WAKEUPS,
					  .data_size = LARGEST_RING };

		any |= ring.fd >= 0 &&
		       perf_rings_add(&rings->all, ring, SMALLEST_RING, rings->epoll_fd);
	}
	return any;
}

bool wakeups_parse(const struct wakeups *wakeups, const struct perf_event_header *record,
		   struct wakeup *wakeup)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	const u8 *fields;

	wakeup->waker_pid = cursor_fixed(&body, 4);
	wakeup->waker_tid = cursor_fixed(&body, 4);
	cursor_take(&body, 8 + 4); /* the time, and the size of the rest */
	fields = cursor_take(&body, wakeups->tid_offset);
	wakeup->tid = cursor_fixed(&body, 4);
	wakeup->is_by_interrupt = fields && fields[FLAGS_OFFSET] & IN_INTERRUPT;
	return record->type == PERF_RECORD_SAMPLE && !body.failed;
}
