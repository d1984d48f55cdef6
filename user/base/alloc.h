/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdlib.h>

#include "base/types.h"

/* These end the program when memory runs out; a recording keeps all that was flushed. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xcalloc_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *from, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/*
 * libiberty allocates through xmalloc() and xrealloc(). Until this thread passes NULL, both tell
 * the watcher first, which need not return.
 */
void watch_allocations(void (*watcher)(size_t size));

/* The exit status for that case, which is 1 until it is set. */
void set_out_of_memory_status(int status);
