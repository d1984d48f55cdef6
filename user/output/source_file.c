// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/source_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

#define LARGEST_SOURCE (64 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *source_file_find(const char *source, const char *folder)
{
	struct stat status;

	for (const char *end = source; end && *end; end = folder ? strchr(end + 1, '/') : NULL) {
		/* A recording must not lead out of the folder. */
		if (folder && strstr(end, "../"))
			continue;

		char *path = folder ? xasprintf("%s/%s", folder, end) : xstrdup(source);

		if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size > 0 &&
		    status.st_size <= LARGEST_SOURCE)
			return path;
		free(path);
	}
	return NULL;
}

bool source_file_is_newer(FILE *file, const struct profile *profile)
{
	struct stat status;

	return !fstat(fileno(file), &status) &&
	       (u64)status.st_mtime > profile->header.start_realtime_ns / NS_PER_SEC;
}

char *source_line_clean(const char *text)
{
	ARRAY(char) spaced = { 0 };

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	for (; *text && *text != '\r' && *text != '\n'; text++) {
		do
			array_push(&spaced, *text == '\t' ? ' ' : *text);
		while (*text == '\t' && spaced.count % 4);
	}
	array_push(&spaced, 0);

	char *clean = text_clean(spaced.items);

	array_free(&spaced);
	return clean;
}
