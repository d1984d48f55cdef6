// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads two libraries by turns, each where the other was. */
#include <dlfcn.h>

#include "workload.h"

INLINE int64_t use(const char *path, const char *name, int64_t ns)
{
	static void *last_address;
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	int64_t (*function)(int64_t) = dlsym(library, name);

	if (!function || (last_address && last_address != function))
		errx(1, "%s is not where the other was", name);
	last_address = function;
	ns = function(ns);
	dlclose(library);
	return ns;
}

static FRAME void use_a(int64_t ns)
{
	tell("a_ns", use("libswapped.so", "outer_a", ns));
}

static FRAME void use_b(int64_t ns)
{
	tell("b_ns", use("libswapped_b.so", "outer_b", ns));
}

int main(int argc, char **argv)
{
	need_arguments(argc, 3, "ROUNDS SECONDS-IN-A SECONDS-IN-B");
	for (int64_t left = amount(argv[1], 1); left > 0; left--) {
		use_a(amount(argv[2], SECOND));
		use_b(amount(argv[3], SECOND));
	}
	return 0;
}
