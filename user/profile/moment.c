// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/moment.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"

#define LEAD_SECONDS 7200

static const char *take_time_of_day(const char *at, struct moment *moment)
{
	at = strptime(at, "%H:%M", &moment->fields);
	if (at && *at == ':')
		at = strptime(at, ":%S", &moment->fields);
	if (at && *at == '.') {
		at++;
		for (u64 place = NS_PER_SEC / 10; isdigit((u8)*at); place /= 10)
			moment->ns += (*at++ - '0') * place;
	}
	if (at && *at) {
		moment->has_zone = true;
		at = strptime(at, "%z", &moment->fields);
	}
	return at;
}

bool moment_parse(const char *text, struct moment *moment)
{
	*moment = (struct moment){ .kind = *text ? MOMENT_SINCE_START : MOMENT_NONE };
	if (!strchr(text, ':'))
		return !*text || parse_duration(text, &moment->ns);

	const char *at = strptime(text, "%Y-%m-%d", &moment->fields);

	if (at && *at != 'T' && *at != ' ')
		return false;
	moment->kind = at ? MOMENT_DATE : MOMENT_TIME_OF_DAY;
	at = take_time_of_day(at ? at + 1 : text, moment);
	return at && !*at;
}

static time_t seconds_of(const struct moment *moment, struct tm fields)
{
	fields.tm_isdst = -1;
	return moment->has_zone ? timegm(&fields) - moment->fields.tm_gmtoff : mktime(&fields);
}

static time_t first_from(const struct moment *moment, time_t earliest)
{
	struct tm day = { 0 }, fields = moment->fields;

	gmtime_r(&earliest, &day);
	fields.tm_year = day.tm_year;
	fields.tm_mon = day.tm_mon;
	fields.tm_mday = day.tm_mday - 1;
	while (fields.tm_mday < day.tm_mday + 2 && seconds_of(moment, fields) < earliest)
		fields.tm_mday++;
	return seconds_of(moment, fields);
}

u64 moment_resolve(const struct moment *moment, u64 start_realtime_ns)
{
	if (moment->kind <= MOMENT_SINCE_START)
		return moment->ns;

	time_t seconds =
		moment->kind == MOMENT_DATE ?
			seconds_of(moment, moment->fields) :
			first_from(moment, (time_t)(start_realtime_ns / NS_PER_SEC) - LEAD_SECONDS);
	u64 ns = seconds < 0 ? 0 :
			       min_u64(seconds, INT64_MAX / NS_PER_SEC) * NS_PER_SEC + moment->ns;

	return ns - min_u64(ns, start_realtime_ns);
}

struct short_text format_date(u64 realtime_ns)
{
	struct short_text out = { "" };
	time_t seconds = (time_t)(realtime_ns / NS_PER_SEC);
	struct tm fields;

	if (gmtime_r(&seconds, &fields))
		strftime(out.text, sizeof(out.text), "%FT%TZ", &fields);
	return out;
}
