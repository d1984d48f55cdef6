// SPDX-License-Identifier: GPL-2.0-or-later
/* Spends its time in one of the places from which unwinders fail to get back to main(). */
#include <fcntl.h>
#include <signal.h>

#include "workload.h"

#define SLICE (5 * MS)

static FRAME void bottom(void)
{
	burn(SLICE);
}

static FRAME void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		bottom();
}

static FRAME void recursion(void)
{
	recurse(1000);
}

/* Most of the frame's pages are never touched, so they are not there to be copied. */
static FRAME void big_frame(void)
{
	char untouched[128 << 10];

	__asm__ volatile("" : : "r"(untouched) : "memory");
	bottom();
}

/* The frame's size is not known until it runs, so its rule is based on another register. */
static FRAME void variable_frame(void)
{
	char *space = __builtin_alloca(16 + wall_ns() % 1024);

	__asm__ volatile("" : : "r"(space) : "memory");
	bottom();
}

static FRAME void handler(int number)
{
	(void)number;
	bottom();
}

static FRAME void interrupted(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
	raise(SIGUSR1);
}

static FRAME void signal_handler(void)
{
	interrupted(0);
}

static FRAME void alternate_stack(void)
{
	static char space[64 << 10];

	CHECK(sigaltstack(&(stack_t){ .ss_sp = space, .ss_size = sizeof(space) }, NULL) == 0);
	interrupted(SA_ONSTACK);
}

/* The coarse clock keeps to plain instructions, which are quick to emulate. */
static FRAME void vdso(void)
{
	for (int i = 0; i < 10000; i++)
		read_clock(CLOCK_MONOTONIC_COARSE);
}

static FRAME void system_call(void)
{
	static char buffer[64 << 10];
	int fd = open("/dev/zero", O_RDONLY);

	for (int i = 0; i < 100; i++)
		CHECK(read(fd, buffer, sizeof(buffer)) > 0);
	close(fd);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} places[] = {
		{ "recursion", recursion },
		{ "big_frame", big_frame },
		{ "variable_frame", variable_frame },
		{ "signal_handler", signal_handler },
		{ "alternate_stack", alternate_stack },
		{ "vdso", vdso },
		{ "system_call", system_call },
	};

	need_arguments(argc, 2, "PLACE SECONDS");
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		if (strcmp(argv[1], places[i].name) != 0)
			continue;
		for (int64_t end = amount(argv[2], SECOND); cpu_ns() < end;)
			places[i].run();
		tell("cpu_ns", cpu_ns());
		return 0;
	}
	errx(2, "no place called %s", argv[1]);
}
