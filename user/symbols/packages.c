// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/packages.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define LISTS "/var/lib/dpkg/info"

/* Packages list a file with or without /usr, which is one place on today's systems. */
static const char *without_usr(const char *path)
{
	return strncmp(path, "/usr/", 5) ? path : path + 4;
}

static bool lists_file(const char *list_name, const char *path)
{
	char *list_path = xasprintf(LISTS "/%s", list_name), *line = NULL;
	FILE *list = fopen(list_path, "re");
	size_t capacity = 0;
	bool found = false;

	while (list && !found && getline(&line, &capacity, list) > 0) {
		line[strcspn(line, "\n")] = '\0';
		found = !strcmp(without_usr(line), without_usr(path));
	}
	if (list)
		fclose(list);
	free(line);
	free(list_path);
	return found;
}

static bool is_likely_owner(const char *list_name, const char *path)
{
	static const char *const mixed[] = { "coreutils.", "util-linux.", "libc6:", "libc6-i386." };
	const char *file = basename(path);
	size_t length = min_u64(strcspn(file, ".-_"), strncmp(file, "lib", 3) ? 4 : 6);

	for (size_t i = 0; i < ARRAY_SIZE(mixed); i++) {
		if (!strncmp(list_name, mixed[i], strlen(mixed[i])))
			return true;
	}
	return length && !strncasecmp(list_name, file, length);
}

char *package_of(const char *path)
{
	static const char *const homes[] = { "/bin/", "/sbin/", "/lib" };
	DIR *lists = NULL;
	char *package = NULL;

	for (size_t i = 0; !lists && i < ARRAY_SIZE(homes); i++) {
		if (!strncmp(without_usr(path), homes[i], strlen(homes[i])))
			lists = opendir(LISTS);
	}
	if (!lists)
		return NULL;
	for (const struct dirent *entry; !package && (entry = readdir(lists));) {
		const char *name = entry->d_name, *ending = strrchr(name, '.');

		if (ending && !strcmp(ending, ".list") && is_likely_owner(name, path) &&
		    lists_file(name, path))
			package = xasprintf("%.*s", (int)min_u64(ending - name, strcspn(name, ":")),
					    name);
	}
	closedir(lists);
	return package;
}
