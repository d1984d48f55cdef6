// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

struct unit {
	const char *name;
	double scale;
};

static const char *skip_spaces(const char *at)
{
	while (isspace((u8)*at))
		at++;
	return at;
}

/* "2,5" is refused rather than read as 25. */
static bool is_group_mark(const char *at)
{
	return *at == ',' && strspn(at + 1, "0123456789") == 3;
}

/* A lone comma, as in 1,500, may as well be a decimal one. Returns where it is in the number. */
static const char *ambiguous_comma(const char *number)
{
	size_t digits = strspn(number, "0123456789");
	const char *comma = number + digits;

	return digits && digits <= 3 && is_group_mark(comma) && comma[4] != ',' && comma[4] != '.' ?
		       comma :
		       NULL;
}

int fail_quantity(struct error *err, const char *text, const char *format, ...)
{
	const char *number = skip_spaces(text), *comma = ambiguous_comma(number);
	va_list args;

	if (comma)
		return fail(
			err,
			"'%s' could mean %.*s%s or, with a decimal comma, %.*s.%s; write one of those",
			text, (int)(comma - number), number, comma + 1, (int)(comma - number),
			number, comma + 1);
	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	return -1;
}

/* Reads a number and its unit, and returns what follows them, or NULL. */
static const char *take_grouped(const char *at, const struct unit *units, double *value)
{
	double number = 0, place = 1;
	size_t digits = 0, length = 0;

	for (at = skip_spaces(at); isdigit((u8)*at) || (number > 0 && is_group_mark(at)); at++) {
		if (*at != ',') {
			number = number * 10 + (*at - '0');
			digits++;
		}
	}
	if (*at == '.') {
		for (at++; isdigit((u8)*at); at++, digits++) {
			number = number * 10 + (*at - '0');
			place *= 10;
		}
	}
	at = skip_spaces(at);
	while (isalpha((u8)at[length]) || (u8)at[length] >= 0x80)
		length++;
	for (; digits && units->name; units++) {
		if (strlen(units->name) == length && !strncasecmp(at, units->name, length)) {
			*value = number * units->scale / place;
			return skip_spaces(at + length);
		}
	}
	return NULL;
}

static const char *take_quantity(const char *at, const struct unit *units, double *value)
{
	return ambiguous_comma(skip_spaces(at)) ? NULL : take_grouped(at, units, value);
}

bool parse_duration(const char *text, u64 *ns)
{
	static const struct unit units[] = {
		{ "", 1e9 },	 { "s", 1e9 },	  { "sec", 1e9 },   { "ms", 1e6 },
		{ "us", 1e3 },	 { "µs", 1e3 },	  { "ns", 1 },	    { "m", 60e9 },
		{ "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { NULL, 0 },
	};
	const char *at = take_quantity(text, units, &(double){ 0 });
	double total = 0, part;

	if (!at)
		return false;

	/* Of several parts, as in 1m30s, each needs its unit. */
	const struct unit *allowed = *at ? units + 1 : units;

	for (at = text; *at; total += part) {
		at = take_quantity(at, allowed, &part);
		if (!at)
			return false;
	}
	if (!(total < 9e18))
		return false;
	*ns = (u64)(total + 0.5);
	return true;
}

bool parse_rate(const char *text, double *hz)
{
	static const struct unit units[] = {
		{ "", 1 }, { "hz", 1 }, { "k", 1e3 }, { "khz", 1e3 }, { NULL, 0 },
	};
	/* Nobody writes a rate of 4 Hz as 4,000. */
	const char *rest = (strstr(text, ",000") ? take_grouped : take_quantity)(text, units, hz);

	return rest && !*rest;
}

bool parse_size(const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "b", 1 },	     { "k", 0x1p10 },	{ "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },	{ "mib", 0x1p20 },
		{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 }, { NULL, 0 },
	};
	double size;
	const char *rest = take_quantity(text, units, &size);

	if (!rest || *rest || !(size < 9e18))
		return false;
	*bytes = (u64)size;
	return true;
}

bool parse_percentage(const char *text, double *percent)
{
	static const struct unit units[] = { { "", 1 }, { NULL, 0 } };
	const char *rest = take_quantity(text, units, percent);

	return rest && (!*rest || !strcmp(rest, "%"));
}

bool parse_count(const char *text, u64 *count)
{
	char *rest;

	if (!isdigit((u8)*text))
		return false;
	errno = 0;
	*count = strtoull(text, &rest, 10);
	return !errno && !*rest;
}

struct short_text format_count(u64 count)
{
	struct short_text out = { "" };
	char digits[24], *to = out.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return out;
}

struct short_text format_duration(u64 ns)
{
	struct short_text out;

	if (ns >= NS_PER_SEC || !ns)
		snprintf(out.text, sizeof(out.text), "%.2f s", (double)ns / 1e9);
	else if (ns >= NS_PER_MS)
		snprintf(out.text, sizeof(out.text), "%.1f ms", (double)ns / 1e6);
	else
		snprintf(out.text, sizeof(out.text), "%.0f us", (double)ns / 1e3);
	return out;
}

struct short_text format_size(u64 bytes)
{
	struct short_text out;

	if (bytes < 1024)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " bytes", bytes);
	else if (bytes < 1 << 20)
		snprintf(out.text, sizeof(out.text), "%.0f KiB", (double)bytes / 1024);
	else
		snprintf(out.text, sizeof(out.text), "%.1f MiB", (double)bytes / (1 << 20));
	return out;
}

struct short_text format_rate(double hz)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), hz >= 1000 ? "%.0f" : "%.4g", hz);
	return out;
}
