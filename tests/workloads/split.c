// SPDX-License-Identifier: GPL-2.0-or-later
/* Two functions that take 70% and 30% of the time. */
#include "workload.h"

static FRAME int64_t heavy(void)
{
	return burn(7 * MS);
}

static FRAME int64_t light(void)
{
	return burn(3 * MS);
}

int main(int argc, char **argv)
{
	int64_t heavy_ns = 0, light_ns = 0;

	need_arguments(argc, 1, "SECONDS");
	while (heavy_ns + light_ns < amount(argv[1], SECOND)) {
		heavy_ns += heavy();
		light_ns += light();
	}
	tell("heavy_ns", heavy_ns);
	tell("light_ns", light_ns);
	tell("cpu_ns", cpu_ns());
	return 0;
}
