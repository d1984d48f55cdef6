// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * With a count, writes that many copies of itself, each with its own build id and its own name for
 * the function that works, and runs each. A copy is run without arguments.
 */
#include <fcntl.h>
#include <sys/wait.h>

#include "workload.h"

/* Also in the build id; see workloads.mk. */
static FRAME void unique_XXXX(void)
{
	burn(2 * MS);
}

static void run_copy(const char *image, size_t size, int number)
{
	static char copy[1 << 20];
	char mark[5], digits[16], path[32];
	int status;

	memset(mark, 'X', 4);
	snprintf(digits, sizeof(digits), "%04d", number);
	memcpy(copy, image, size);
	for (char *at = copy; (at = memmem(at, copy + size - at, mark, 4)); at++)
		if (at[-1] == '_')
			memcpy(at, digits, 4);

	snprintf(path, sizeof(path), "./copy%s", digits);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);

	CHECK(fd >= 0 && write(fd, copy, size) == (ssize_t)size && close(fd) == 0);
	if (fork() == 0)
		CHECK(execl(path, path, NULL) == 0);
	CHECK(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv)
{
	static char image[1 << 20];

	if (argc == 1) {
		unique_XXXX();
		return 0;
	}
	ssize_t size = read(open("/proc/self/exe", O_RDONLY), image, sizeof(image));

	CHECK(size > 0 && size < (ssize_t)sizeof(image));
	for (int i = 0; i < amount(argv[1], 1); i++)
		run_copy(image, size, i);
	return 0;
}
