// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/memory_cap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"

static u64 cap_of_cgroup(const char *name)
{
	char *path = xasprintf("/sys/fs/cgroup%s/memory.max", name);
	FILE *file = fopen(path, "re");
	char text[32] = "";

	free(path);
	if (file) {
		if (!fgets(text, sizeof(text), file))
			text[0] = '\0';
		fclose(file);
	}
	return strtoull(text, NULL, 10) ?: UINT64_MAX;
}

static u64 cap_of_own_cgroups(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	u64 cap = UINT64_MAX;
	char line[PATH_MAX];

	if (!file)
		return cap;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3) != 0)
			continue;
		for (char *end = strchr(line, '\n'); end; end = strrchr(line, '/')) {
			*end = '\0';
			cap = min_u64(cap, cap_of_cgroup(line + 3));
		}
	}
	fclose(file);
	return cap;
}

u64 memory_cap(void)
{
	u64 cap = (u64)sysconf(_SC_PHYS_PAGES) * (u64)sysconf(_SC_PAGESIZE);
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit))
		cap = min_u64(cap, limit.rlim_cur);
	return min_u64(cap, cap_of_own_cgroups());
}
