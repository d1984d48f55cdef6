// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/options.h"

#include <sys/stat.h>
#include <unistd.h>

int naming_options_set_vmlinux(void *field, const char *path, struct error *err)
{
	struct naming_options *options = field;
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return fail(err, "cannot read --vmlinux %s: %m; check the path", path);
	if (!S_ISREG(status.st_mode))
		return fail(err, "--vmlinux %s is not a file; give the kernel's ELF image", path);
	options->vmlinux = path;
	return 0;
}

int naming_options_add_debug_dir(void *field, const char *path, struct error *err)
{
	struct naming_options *options = field;
	struct stat status;

	if (stat(path, &status))
		return fail(err, "cannot read --debug-dir %s: %m; check the path", path);
	if (!S_ISDIR(status.st_mode))
		return fail(err, "--debug-dir %s is not a directory; give the one that holds it",
			    path);
	if (options->nr_debug_dirs == MAX_DEBUG_DIRS)
		return fail(err, "too many --debug-dir options; give at most %d", MAX_DEBUG_DIRS);
	options->debug_dirs[options->nr_debug_dirs++] = path;
	return 0;
}
