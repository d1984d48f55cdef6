// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's sampling grid. */
#include "../host/grid.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static unsigned short state[3] = { 1, 2, 3 };

static u64 below(u64 limit)
{
	return ((u64)nrand48(state) << 31 | nrand48(state)) % limit;
}

Test(grid, a_weight_counts_the_instants_inside_and_adds_up)
{
	for (int round = 0; round < 100000; round++) {
		struct hrs_grid grid = { below(UINT64_MAX), round % 8 ? UINT64_MAX : 0 };
		u32 width = 1 + below(round % 2 ? 1000000000 : 50);
		u64 from = below(1ULL << 60), middle = from + below(4ULL * width);
		u64 to = middle + below(4ULL * width), weight = 0;

		for (u64 cell = from - from % width; cell <= to; cell += width) {
			u64 instant = hrs_grid_instant(&grid, cell, width);

			if (instant - cell >= width)
				cr_assert_fail("an instant lies outside its cell");
			weight += instant >= from && instant < to ? width : 0;
		}
		if (hrs_grid_weight(&grid, from, to, width) != weight ||
		    hrs_grid_weight(&grid, from, middle, width) +
				    hrs_grid_weight(&grid, middle, to, width) !=
			    weight)
			cr_assert_fail("from %lu to %lu at %u", from, to, width);
	}
}

/* The share of the samples that a program gets which runs for the same tenth of every period. */
static double share_of_tenth(struct hrs_grid grid, u64 tenth)
{
	const u32 width = 250000, cells = 100000;
	u64 weight = 0;

	for (u64 cell = 0; cell < (u64)cells * width; cell += width)
		weight += hrs_grid_weight(&grid, cell + tenth * width / 10,
					  cell + (tenth + 1) * width / 10, width);
	return (double)weight / width / cells;
}

Test(grid, no_program_can_fall_in_step)
{
	for (u64 tenth = 0; tenth < 10; tenth++) {
		double without_jitter = share_of_tenth((struct hrs_grid){ 7, 0 }, tenth);

		cr_assert_float_eq(share_of_tenth((struct hrs_grid){ 7, UINT64_MAX }, tenth), 0.1,
				   0.004);
		cr_assert(without_jitter == 0 || without_jitter == 1);
	}
}
