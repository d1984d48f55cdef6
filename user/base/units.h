/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

/* Quantities as people type and read them. A parser returns false for anything else. */

/* 300, 2.5, 90s, 500ms, 990us, 5m, 1h, 1m30s. A bare number is seconds. */
bool parse_duration(const char *text, u64 *ns);
/* 4000, 99.5, 4k, 4000Hz, 4 kHz, 4,000 */
bool parse_rate(const char *text, double *hz);
/* 500K, 10M, 10MB, 2 GiB, all in powers of 1024. A bare number is bytes. */
bool parse_size(const char *text, u64 *bytes);
/* 90, 0.5% */
bool parse_percentage(const char *text, double *percent);
/* Decimal digits alone. */
bool parse_count(const char *text, u64 *count);

/*
 * For a text that a parser has refused. If that is for a comma which may be a decimal one, as in
 * 1,500, the error names both readings. Otherwise it is the one given.
 */
int fail_quantity(struct error *err, const char *text, const char *format, ...) PRINTF_LIKE(3, 4);

/* Returned by value, so that printf("%s", format_count(n).text) needs no buffer. */
struct short_text {
	char text[32];
};

struct short_text format_count(u64 count); /* 39,987 */
struct short_text format_duration(u64 ns); /* 10.00 s, 12.5 ms, 990 us */
struct short_text format_size(u64 bytes); /* 612 KiB */
struct short_text format_rate(double hz); /* 4000, 99.5 */
