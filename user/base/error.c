// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

int fail(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	return -1;
}

void make_printable(char *text)
{
	for (; *text; text++) {
		if ((u8)*text < ' ' || *text == 0x7f)
			*text = '?';
	}
}

_Atomic bool notices_are_muted;

void notice(const char *format, ...)
{
	char line[1024];
	va_list args;

	if (notices_are_muted)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	make_printable(line);
	/* On a terminal, a progress line may be in the way. */
	fprintf(stderr, "%shrsample: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", line);
}
