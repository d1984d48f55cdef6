// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/target_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "process/blocking_job.h"

#define TIMEOUT_NS (500 * NS_PER_MS)
/* Stuck targets hold at most so many of the workers, which are needed for files too. */
#define QUEUES 8
/* Beyond any device's number, by which files are queued. */
#define FIRST_QUEUE (1ULL << 62)

struct reading {
	struct blocking_job job;
	u32 tid;
	u64 address;
	size_t size;
	ssize_t done;
	char bytes[];
};

static void read_memory(struct blocking_job *job)
{
	struct reading *reading = (struct reading *)job;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec from = { (void *)reading->address, reading->size };

	reading->done =
		process_vm_readv((pid_t)reading->tid,
				 &(struct iovec){ reading->bytes, reading->size }, 1, &from, 1, 0);
}

static void read_command_line(struct blocking_job *job)
{
	struct reading *reading = (struct reading *)job;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/cmdline", reading->tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	reading->done = read(fd, reading->bytes, reading->size);
	close(fd);
}

static size_t read_by(void (*run)(struct blocking_job *job), struct task_ids task, u64 address,
		      void *to, size_t size)
{
	struct reading *reading = xmalloc(sizeof(*reading) + size);
	size_t done = 0;

	*reading =
		(struct reading){ .job = { .run = run, .queue = FIRST_QUEUE + task.pid % QUEUES },
				  .tid = task.tid,
				  .address = address,
				  .size = size };
	blocking_job_start(&reading->job);
	if (blocking_job_wait(&reading->job, TIMEOUT_NS) && reading->done > 0) {
		done = reading->done;
		memcpy(to, reading->bytes, done);
	}
	if (blocking_job_cancel(&reading->job))
		free(reading);
	return done;
}

bool target_read_memory(struct task_ids task, u64 address, void *to, size_t size)
{
	return read_by(read_memory, task, address, to, size) == size;
}

size_t target_read_command_line(u32 pid, char *to, size_t size)
{
	return read_by(read_command_line, (struct task_ids){ pid, pid }, 0, to, size);
}
