// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <hrsampler/device.h>
#include <hrsampler/x86/step.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not through PATH: a plain user's lacks these folders, and root's may be a plain user's. */
static void run_kmod_tool(const char *const *arguments, int output)
{
	static const char *const folders[] = { "/sbin", "/usr/sbin", "/usr/bin" };
	posix_spawn_file_actions_t actions;
	char path[64];
	pid_t child;

	posix_spawn_file_actions_init(&actions);
	if (output >= 0)
		posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(path, sizeof(path), "%s/%s", folders[i], arguments[0]);
		if (posix_spawn(&child, path, &actions, NULL, (char *const *)arguments, environ))
			continue;
		while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
			;
		break;
	}
	posix_spawn_file_actions_destroy(&actions);
}

bool module_is_loaded(void)
{
	return !access("/sys/module/" MODULE_NAME, F_OK);
}

bool module_load(void)
{
	if (!getuid() && !module_is_loaded())
		run_kmod_tool((const char *[]){ "modprobe", "--use-blacklist", MODULE_NAME, NULL },
			      -1);
	return module_is_loaded();
}

bool module_field(const char *module, const char *field, char *value, size_t size)
{
	int output = memfd_create("modinfo", MFD_CLOEXEC);
	ssize_t length = 0;

	if (output >= 0) {
		run_kmod_tool((const char *[]){ "modinfo", "--field", field, module, NULL },
			      output);
		length = pread(output, value, size - 1, 0);
		close(output);
	}
	value[length > 0 ? length : 0] = '\0';
	value[strcspn(value, "\n")] = '\0';
	return *value;
}

struct module_probe module_probe(void)
{
	struct hrs_features features = { .size = sizeof(features) };
	int fd = open(HRS_DEVICE_PATH, O_RDONLY | O_CLOEXEC), open_errno = fd < 0 ? errno : 0;

	if (fd >= 0) {
		ioctl(fd, HRS_IOC_QUERY, &features);
		close(fd);
	}
	return (struct module_probe){
		.device_path = HRS_DEVICE_PATH,
		.open_errno = open_errno,
		.abi_version = features.abi_version,
		.wanted_abi_version = HRS_ABI_VERSION,
		.takes_our_tables = features.table_format == HRS_TABLE_FORMAT,
		.default_hz = features.default_freq,
		.max_hz = features.max_freq,
	};
}
