// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/units.h"

Test(units, durations_as_people_type_them)
{
	static const struct {
		const char *text;
		u64 ns;
	} cases[] = {
		{ "300", 300 * NS_PER_SEC },  { "2.5", 2500 * NS_PER_MS },
		{ "90s", 90 * NS_PER_SEC },   { "500ms", 500 * NS_PER_MS },
		{ "990us", 990 * NS_PER_US }, { "5m", 300 * NS_PER_SEC },
		{ "1m30s", 90 * NS_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 ns = 0;

		cr_expect(parse_duration(cases[i].text, &ns), "%s", cases[i].text);
		cr_expect_eq(ns, cases[i].ns, "%s", cases[i].text);
	}
}

Test(units, rates_as_people_type_them)
{
	static const char *const spellings[] = { "4000", "4k", "4000Hz", "4 kHz", "4,000" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		double hz = 0;

		cr_expect(parse_rate(spellings[i], &hz), "%s", spellings[i]);
		cr_expect_eq(hz, 4000, "%s", spellings[i]);
	}
}

Test(units, nonsense_is_refused)
{
	static const char *const nonsense[] = { "", "abc", "-1", "nan", "inf", "10x", "1e999" };

	for (size_t i = 0; i < ARRAY_SIZE(nonsense); i++) {
		double hz;
		u64 number;

		cr_expect_not(parse_duration(nonsense[i], &number), "%s", nonsense[i]);
		cr_expect_not(parse_rate(nonsense[i], &hz), "%s", nonsense[i]);
		cr_expect_not(parse_count(nonsense[i], &number), "%s", nonsense[i]);
	}
}

Test(units, sizes_and_shares_as_people_type_them)
{
	static const char *const spellings[] = { "10M", "10MB", "10 MiB", "10240k", "10485760" };
	double percent = 0;
	u64 bytes;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		bytes = 0;
		cr_expect(parse_size(spellings[i], &bytes) && bytes == 10 << 20, "%s",
			  spellings[i]);
	}
	cr_expect_not(parse_size("10 miles", &bytes));
	cr_expect(parse_percentage("0.5%", &percent) && percent == 0.5);
	cr_expect_not(parse_percentage("2,5", &percent));
}
