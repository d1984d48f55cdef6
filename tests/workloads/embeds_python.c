// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs Python from its shared library, as a server with Python plug-ins does. */
#include <dlfcn.h>
#include <stdio.h>

static __attribute__((noinline)) int run_plug_in(int argc, char **argv)
{
	void *library = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
	int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;

	if (!run) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	return !!run(argc, argv);
}

int main(int argc, char **argv)
{
	return run_plug_in(argc, argv);
}
