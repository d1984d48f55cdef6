// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static int out_of_memory_status = 1;
static __thread void (*allocation_watcher)(size_t size);

void set_out_of_memory_status(int status)
{
	out_of_memory_status = status;
}

static void *checked(void *memory)
{
	if (!memory) {
		notice("out of memory; raise the memory limit and try again");
		_exit(out_of_memory_status);
	}
	return memory;
}

void watch_allocations(void (*watcher)(size_t size))
{
	allocation_watcher = watcher;
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

void *xrealloc(void *old, size_t size)
{
	if (unlikely(allocation_watcher))
		allocation_watcher(size);
	return checked(realloc(old, size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *xcalloc_aligned(size_t alignment, size_t size)
{
	return memset(checked(aligned_alloc(alignment, size)), 0, size);
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

void *xmemdup(const void *from, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, from, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return checked(text);
}
