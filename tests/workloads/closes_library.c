// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a library's outer_a(), closes it, and stays. */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "LIBRARY");

	void *library = dlopen(argv[1], RTLD_NOW);

	CHECK(library);
	((int64_t(*)(int64_t))dlsym(library, "outer_a"))(300 * MS);
	CHECK(dlclose(library) == 0);
	tell("closed", 1);
	for (;;)
		nap(100 * MS);
}
