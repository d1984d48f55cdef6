// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Describes itself to the module as an interpreter: first in ways that must be refused, and then
 * with random layouts over a maze of pointers. Every sample must be well formed.
 */
#include <hrsampler/interpreter.h>
#include <hrsampler/runtimes/python.h>
#include <hrsampler/runtimes/ruby.h>
#include <stddef.h>
#include <sys/stat.h>

#include "client.h"

#define PYTHON(description) ((struct hrs_python_layout *)(description).layout)
#define RUBY(description) ((struct hrs_ruby_layout *)(description).layout)

#define MAZE_WORDS 512
#define ROUNDS 60
#define ROUND_NS (8 * MS)

static uint64_t maze[MAZE_WORDS];
static long outcomes[HRS_INTERP_NOT_RUNNING + 1], frames;

static void rebuild_maze(void)
{
	/* Flags of Ruby's objects and frames, a state of Python's strings, PHP's types, and wild addresses. */
	static const uint64_t others[] = { 0,	       5,	   0x24,       0x601a,
					   0x701a,     0x11110023, 0x55550083, 2,
					   6ULL << 32, 1ULL << 47, -4096ULL };

	for (int i = 0; i < MAZE_WORDS; i++) {
		long kind = random() % 16;

		maze[i] = kind < 10 ? (uintptr_t)&maze[random() % (MAZE_WORDS - 16)] :
			  kind < 13 ? (uintptr_t)__builtin_thread_pointer() :
				      others[random() % (sizeof(others) / sizeof(*others))];
	}
	__asm__ volatile("" : : "r"(maze) : "memory");
}

static struct hrs_description random_description(void)
{
	struct hrs_map_request own = valid_map(getpid(), 0);
	struct hrs_description description = {
		.size = sizeof(description),
		.format = HRS_INTERPRETER_FORMAT,
		.kind = HRS_RUNTIME_python + random() % 3,
		.tid = own.tid,
		.address = own.address,
		.offset = own.offset,
		.root = (uintptr_t)maze,
		.symbols = (uintptr_t)maze,
	};
	int32_t offsets[(sizeof(description) - offsetof(struct hrs_description, layout)) / 4];
	struct stat status;

	CHECK(!stat("/proc/self/exe", &status));
	description.file_size = status.st_size;
	for (size_t i = 0; i < sizeof(offsets) / 4; i++)
		offsets[i] = 8 * (int)(random() % 8);
	memcpy(description.layout, offsets, sizeof(offsets));
	if (description.kind == HRS_RUNTIME_ruby)
		RUBY(description)->frame_size = RUBY(description)->line_size = 8;
	return description;
}

static int open_device(void)
{
	struct hrs_target target = { .size = sizeof(target), .id = getpid() };
	struct hrs_config config = valid_config();
	int fd = open(HRS_DEVICE_PATH, O_RDONLY);

	config.flags = HRS_CONFIG_RUNNING;
	config.period_ns = 200 * US;
	config.ring_bytes = 0;
	CHECK(fd >= 0 && !ioctl(fd, HRS_IOC_CONFIGURE, &config));
	CHECK(!ioctl(fd, HRS_IOC_ADD_TARGET, &target));
	return fd;
}

#define REFUSED(fd, error, change)                                                   \
	do {                                                                         \
		struct hrs_description spoilt = random_description();                \
                                                                                     \
		change;                                                              \
		CHECK(ioctl(fd, HRS_IOC_DESCRIBE, &spoilt) < 0 && errno == (error)); \
	} while (0)

static void try_refusals(void)
{
	struct hrs_description sound = random_description();
	int fd = open_device();

	REFUSED(fd, EPROTO, spoilt.format++);
	REFUSED(fd, EINVAL, spoilt.kind = 0);
	REFUSED(fd, EINVAL, spoilt.root = -4096ULL);
	REFUSED(fd, EINVAL, PYTHON(spoilt)->runtime_interpreters = INT32_MIN);
	REFUSED(fd, EINVAL, (spoilt.kind = HRS_RUNTIME_ruby, RUBY(spoilt)->frame_size = 0));
	REFUSED(fd, ESRCH, spoilt.tid = INT32_MAX);
	REFUSED(fd, ESTALE, spoilt.file_size++);
	REFUSED(fd, ESTALE, spoilt.address = 0);
	CHECK(!ioctl(fd, HRS_IOC_DESCRIBE, &sound));
	REFUSED(fd, EEXIST, spoilt = sound);
	close(fd);
}

static void check_sample(const struct hrs_sample *sample)
{
	size_t at = sample->record.fixed_size + 8UL * (sample->nr_kernel + sample->nr_user);
	const struct hrs_interp_stack *stack = (const void *)((const char *)sample + at);

	CHECK(sample->flags & HRS_SAMPLE_INTERPRETED && stack->type == HRS_SECTION_CHAIN);
	CHECK(stack->size % 8 == 0 && at + stack->size <= sample->record.size);
	CHECK(stack->nr_frames <= stack->nr_written &&
	      stack->nr_written <= valid_config().max_depth);
	CHECK(stack->outcome <= HRS_INTERP_NOT_RUNNING);
	outcomes[stack->outcome]++;
	frames += stack->nr_written;
}

static void sample_maze(void)
{
	static uint64_t buffer[HRS_MAX_RECORD_SIZE / 8];
	struct hrs_description description = random_description();
	int fd = open_device();
	ssize_t size;

	CHECK(!ioctl(fd, HRS_IOC_DESCRIBE, &description) && !ioctl(fd, HRS_IOC_START, 0));
	for (int64_t until = wall_ns() + ROUND_NS; wall_ns() < until;)
		rebuild_maze();
	CHECK(!ioctl(fd, HRS_IOC_STOP, 0));
	while ((size = read(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct hrs_record *record = (const void *)&buffer[at / 8];

			if (record->type == HRS_RECORD_SAMPLE)
				check_sample((const void *)record);
			at += record->size;
		}
	}
	close(fd);
}

int main(void)
{
	try_refusals();
	for (int round = 0; round < ROUNDS; round++) {
		/* The same layouts, however many mazes fit into a round. */
		srandom(round + 1);
		sample_maze();
	}
	printf("cut %ld\nno_thread %ld\nframes %ld\n", outcomes[HRS_INTERP_CUT],
	       outcomes[HRS_INTERP_NO_THREAD], frames);
	return 0;
}
