// SPDX-License-Identifier: GPL-2.0-or-later
/* A hundred functions, called in random order, that each take about 1% of the time. */
#include "workload.h"

#define DEFINE(number)                           \
	static FRAME int64_t part_##number(void) \
	{                                        \
		return burn(100 * US);           \
	}
#define NAME(number) part_##number,

/* clang-format off */
HUNDRED(DEFINE, 0)
static int64_t (*const parts[100])(void) = { HUNDRED(NAME, 0) };
/* clang-format on */

int main(int argc, char **argv)
{
	int64_t spent[100] = { 0 };
	char key[16];

	need_arguments(argc, 1, "SECONDS");
	for (int64_t left = amount(argv[1], SECOND) / (100 * US); left > 0; left--) {
		long chosen = random() % 100;

		spent[chosen] += parts[chosen]();
	}
	for (int i = 0; i < 100; i++) {
		snprintf(key, sizeof(key), "part_%03d", i);
		tell(key, spent[i]);
	}
	return 0;
}
