/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <time.h>

#include "base/units.h"

/* One end of --time, as it was typed. */
struct moment {
	enum {
		MOMENT_NONE,
		MOMENT_SINCE_START,
		MOMENT_TIME_OF_DAY,
		MOMENT_DATE
	} kind;
	u64 ns; /* since the start, or the fraction of a second */
	struct tm fields;
	bool has_zone;
};

/* "", 2.5, 500ms, 03:10:07.25, 2026-03-01T03:10:07Z, "2026-03-01 04:10+01:00" */
bool moment_parse(const char *text, struct moment *moment);
/* Since the start, and 0 if before it. A time of day is the first from 2 hours before it on. */
u64 moment_resolve(const struct moment *moment, u64 start_realtime_ns);

/* 2026-03-01T03:10:07Z */
struct short_text format_date(u64 realtime_ns);
