// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Goes through a whole recording again and again, and has the kernel fail the first allocation or
 * user access in it, then the second, and so on. The step that fails must give an error, and must
 * work when it is tried again. Needs a kernel with fault injection.
 */
#include <hrsampler/interpreter.h>
#include <sys/stat.h>

#include "client.h"

static int control, device, table;
static struct hrs_config config;
static struct stat program;

static int open_device(void)
{
	return device = open(HRS_DEVICE_PATH, O_RDONLY);
}

static int configure(void)
{
	return ioctl(device, HRS_IOC_CONFIGURE, &config);
}

static int add_target(void)
{
	struct hrs_target target = { sizeof(target), HRS_TARGET_THREADS, getpid(), 0 };

	return config.scope == HRS_SCOPE_TARGETS ? ioctl(device, HRS_IOC_ADD_TARGET, &target) : 0;
}

static int add_table(void)
{
	static const struct hrs_row row = { .rule = HRS_RULE_ROOT };
	struct hrs_table_upload upload = valid_upload(&row, 1);

	return table = ioctl(device, HRS_IOC_ADD_TABLE, &upload);
}

static int map(void)
{
	struct hrs_map_request request = valid_map(getpid(), table);

	return ioctl(device, HRS_IOC_MAP, &request);
}

static int describe(void)
{
	struct hrs_map_request code = valid_map(getpid(), 0);
	struct hrs_description description = { .size = sizeof(description),
					       .format = HRS_INTERPRETER_FORMAT,
					       .kind = HRS_RUNTIME_python,
					       .tid = code.tid,
					       .address = code.address,
					       .offset = code.offset,
					       .file_size = program.st_size };

	return ioctl(device, HRS_IOC_DESCRIBE, &description);
}

static int start(void)
{
	return ioctl(device, HRS_IOC_START, 0);
}

static int drop_table(void)
{
	return ioctl(device, HRS_IOC_DROP_TABLE, (long)table);
}

static int stop(void)
{
	return ioctl(device, HRS_IOC_STOP, 0);
}

static int close_device(void)
{
	return close(device);
}

static int (*const steps[])(void) = { open_device, configure, add_target, add_table, map,
				      describe,	   start,     drop_table, stop,	     close_device };
#define NR_STEPS (sizeof(steps) / sizeof(*steps))

/* Returns whether the step got as far as its nth chance to fail. */
static bool fail_in_step(size_t step, int nth, int64_t *errors)
{
	char left[16] = "";
	int result, cause;

	CHECK(dprintf(control, "%d", nth) > 0);
	result = steps[step]();
	cause = errno;
	/* Reading has a chance to fail too, so a step can seem to have one more than it has. */
	bool reached = pread(control, left, sizeof(left) - 1, 0) < 0 || left[0] == '0';

	while (write(control, "0", 1) != 1)
		;
	if (result < 0) {
		errno = cause;
		CHECK(errno == ENOMEM || errno == EFAULT);
		CHECK(steps[step]() >= 0);
		++*errors;
	}
	return reached;
}

static void fail_each_in(size_t chosen)
{
	int64_t errors = 0;
	bool reached = true;
	int nth;

	for (nth = 1; reached; nth++) {
		for (size_t step = 0; step < NR_STEPS; step++) {
			if (step == chosen)
				reached = fail_in_step(step, nth, &errors);
			else
				CHECK(steps[step]() >= 0);
		}
	}
	tell("rounds", nth - 1);
	tell("errors", errors);
}

int main(void)
{
	CHECK((control = open("/proc/thread-self/fail-nth", O_RDWR)) >= 0);
	CHECK(stat("/proc/self/exe", &program) == 0);
	config = valid_config();
	config.flags |= HRS_CONFIG_SHARED_RINGS;
	for (size_t step = 0; step < NR_STEPS; step++)
		fail_each_in(step);

	config.scope = HRS_SCOPE_CGROUP;
	CHECK((config.cgroup_fd = open("/sys/fs/cgroup", O_RDONLY)) >= 0);
	fail_each_in(1);
	return 0;
}
