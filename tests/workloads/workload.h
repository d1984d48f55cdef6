/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* A function that keeps its own name and its frame, even when its last act is a call. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME                 \
	__attribute__((noipa, \
		       optimize("no-optimize-sibling-calls", "no-reorder-blocks-and-partition")))
#endif
#define INLINE static inline __attribute__((always_inline))

#define CHECK(condition)                          \
	do {                                      \
		if (!(condition))                 \
			err(1, "%s", #condition); \
	} while (0)

/* f(n00) to f(n99) */
/* clang-format off */
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
	TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
/* clang-format on */

INLINE int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

INLINE int64_t wall_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

INLINE int64_t cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * Runs about that many instructions. Under icount a nop takes its nanosecond like any other, but
 * QEMU emits no code for it, so a second of guest time passes in a few milliseconds.
 */
INLINE void spin(int64_t instructions)
{
	do
		__asm__ volatile(".rept 126\n\tnop\n\t.endr");
	while ((instructions -= 128) > 0);
}

/* Uses that much CPU time, and returns how much it was exactly. */
INLINE int64_t burn(int64_t ns)
{
	int64_t start = cpu_ns(), used = 0;

	while (used < ns) {
		spin(ns - used < 2 * MS ? (ns - used) * 3 / 4 : MS);
		used = cpu_ns() - start;
	}
	return used;
}

/* Returns how long it really took. */
INLINE int64_t nap(int64_t ns)
{
	struct timespec length = { .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };
	int64_t start = wall_ns();

	CHECK(nanosleep(&length, NULL) == 0);
	return wall_ns() - start;
}

/* One write, so that the lines of threads and processes do not mix. */
static inline void tell(const char *key, int64_t value)
{
	dprintf(STDOUT_FILENO, "%s %lld\n", key, (long long)value);
}

static inline void need_arguments(int argc, int count, const char *usage)
{
	if (argc <= count)
		errx(2, "arguments: %s", usage);
}

/* "2.5" in a unit such as SECOND, as nanoseconds. */
static inline int64_t amount(const char *text, int64_t unit)
{
	return (int64_t)(strtod(text, NULL) * (double)unit);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_attr_t small_stack;
	pthread_t thread;

	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 256 << 10);
	CHECK(pthread_create(&thread, &small_stack, function, argument) == 0);
	return thread;
}

static inline void name_thread(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}
