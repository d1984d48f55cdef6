// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/wakeups.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cursor.h"
#include "capture/events.h"

#define LARGEST_RING (512U << 10)
#define SMALLEST_RING (16U << 10)
#define FIRST_PID_NAMESPACE 0xeffffffcU
/* In the flags that every trace record has. The first covers an NMI too. */
#define IN_HARDIRQ 0x48
#define IN_SOFTIRQ 0x10
#define NET_RX 3

struct cpu_softirq {
	u32 sender; /* of a packet that is yet to be received */
	u32 flags; /* for the wake-ups of the latest softirq */
	bool has_flags;
};

/* Where tracefs is not mounted, a mount that is attached nowhere serves, and nobody sees it. */
static int open_format(const char *path)
{
	char *whole = xasprintf("/sys/kernel/tracing/%s", path);
	int fd = open(whole, O_RDONLY | O_CLOEXEC), context, mount = -1;

	free(whole);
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
	fd = openat(mount, path, O_RDONLY | O_CLOEXEC);
	close(mount);
	return fd;
}

static u64 number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static void read_format(struct tracepoint *tracepoint, const char *name, const char *field)
{
	char text[4096], *path = xasprintf("events/%s/format", name);
	int fd = open_format(path);
	ssize_t size;

	free(path);
	if (fd < 0)
		return;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size > 0 ? size : 0] = '\0';
	tracepoint->offset = number_after(text, field);
	tracepoint->id = tracepoint->offset ? number_after(text, "\nID: ") : 0;
}

static int open_on(const struct tracepoint *tracepoint, u32 cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = tracepoint->id,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_RAW };

	return tracepoint->id ? perf_open(&attr, -1, (int)cpu, 0) : -1;
}

static void join_ring(struct tracepoint *tracepoint, const struct perf_ring *ring)
{
	int fd = open_on(tracepoint, ring->cpu);

	if (fd >= 0)
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
	tracepoint->fds[ring->cpu] = fd + 1;
}

bool wakeups_open(struct wakeups *wakeups, struct cpu_rings *rings)
{
	struct stat namespace;
	bool any = false;

	/* The record has the thread's id in the first namespace. */
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE)
		return false;
	read_format(&wakeups->waking, "sched/sched_waking", "pid_t pid;\toffset:");
	read_format(&wakeups->packet, "net/netif_rx", "int len;\toffset:");
	read_format(&wakeups->softirq, "irq/softirq_entry", "int vec;\toffset:");
	wakeups->nr_cpus = rings->by_cpu.count;
	wakeups->softirqs = xcalloc(wakeups->nr_cpus, sizeof(*wakeups->softirqs));
	wakeups->packet.fds = xcalloc(wakeups->nr_cpus, sizeof(int));
	wakeups->softirq.fds = xcalloc(wakeups->nr_cpus, sizeof(int));
	for (u32 cpu = 0; cpu < wakeups->nr_cpus; cpu++) {
		struct perf_ring wanted = { .fd = open_on(&wakeups->waking, cpu),
					    .cpu = cpu,
					    .kind = RING_WAKEUPS,
					    .data_size = LARGEST_RING };
		const struct perf_ring *ring =
			wanted.fd < 0 ?
				NULL :
				perf_rings_add(&rings->all, wanted, SMALLEST_RING, rings->epoll_fd);

		if (!ring)
			continue;
		any = true;
		join_ring(&wakeups->packet, ring);
		join_ring(&wakeups->softirq, ring);
	}
	return any;
}

static void close_all(struct tracepoint *tracepoint, u32 nr_cpus)
{
	for (u32 cpu = 0; cpu < nr_cpus; cpu++) {
		if (tracepoint->fds[cpu])
			close(tracepoint->fds[cpu] - 1);
	}
	free(tracepoint->fds);
}

void wakeups_close(struct wakeups *wakeups)
{
	close_all(&wakeups->packet, wakeups->nr_cpus);
	close_all(&wakeups->softirq, wakeups->nr_cpus);
	free(wakeups->softirqs);
}

/* The vectors' numbers are those of /proc/softirqs, which have never changed. */
static u32 flags_of_softirq(const struct cpu_softirq *softirq, u32 vector, u32 tid)
{
	static const u16 kinds[] = { [1] = WAIT_WOKEN_BY_TIMER,	       [2] = WAIT_WOKEN_BY_NETWORK,
				     [NET_RX] = WAIT_WOKEN_BY_NETWORK, [4] = WAIT_WOKEN_BY_DISK,
				     [5] = WAIT_WOKEN_BY_DISK,	       [8] = WAIT_WOKEN_BY_TIMER };

	/* Left to ksoftirqd, local packets can't be told from a device's. */
	if (vector == NET_RX && softirq->sender)
		return softirq->sender == tid ? WAIT_WOKEN_BY_THREAD : 0;
	return WAIT_WOKEN_BY_INTERRUPT | (vector < ARRAY_SIZE(kinds) ? kinds[vector] : 0);
}

static u32 field_of(struct cursor fields, const struct tracepoint *tracepoint)
{
	cursor_take(&fields, tracepoint->offset);
	return cursor_fixed(&fields, 4);
}

bool wakeups_parse(struct wakeups *wakeups, u32 cpu, const struct perf_event_header *record,
		   struct wakeup *wakeup)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record)), fields;
	struct cpu_softirq *softirq = &wakeups->softirqs[cpu];
	u32 id, context;

	wakeup->waker_pid = cursor_fixed(&body, 4);
	wakeup->waker_tid = cursor_fixed(&body, 4);
	cursor_take(&body, 8 + 4); /* the time, and the size of the rest */
	fields = body;
	id = cursor_fixed(&body, 2);
	context = cursor_fixed(&body, 1) & (IN_HARDIRQ | IN_SOFTIRQ);
	if (record->type != PERF_RECORD_SAMPLE || body.failed)
		return false;
	if (id == wakeups->packet.id && !context) {
		softirq->sender = wakeup->waker_tid;
	} else if (id == wakeups->softirq.id) {
		u32 vector = field_of(fields, &wakeups->softirq);

		softirq->flags = flags_of_softirq(softirq, vector, wakeup->waker_tid);
		softirq->has_flags = true;
		softirq->sender = vector == NET_RX ? 0 : softirq->sender;
	}
	wakeup->tid = field_of(fields, &wakeups->waking);
	wakeup->flags = !context				    ? WAIT_WOKEN_BY_THREAD :
			context == IN_SOFTIRQ && softirq->has_flags ? softirq->flags :
								      WAIT_WOKEN_BY_INTERRUPT;
	return id == wakeups->waking.id;
}
