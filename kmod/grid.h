/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_GRID_H
#define HRS_GRID_H

#include <linux/types.h>

/*
 * Time is cut into cells of one period, and a hash of a cell's start picks the one instant in it
 * at which to sample. So the rate is exact, nothing can fall in step with it, and every CPU and
 * every wait agrees on the instants without sharing any state. Tests compile this on the host too.
 */
struct hrs_grid {
	u64 seed;
	u64 jitter_mask; /* 0 puts every instant at the same place in its cell */
};

/* A bijective hash: every bit of the result depends on every bit of the value. */
static inline u64 hrs_mix(u64 value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15ULL;
	value = (value ^ value >> 29) * 0xd6e8feb86659fd93ULL;
	return value ^ value >> 32;
}

static inline u64 hrs_grid_instant(const struct hrs_grid *grid, u64 cell, u32 width)
{
	return cell + ((hrs_mix(grid->seed ^ (cell & grid->jitter_mask)) >> 32) * width >> 32);
}

/* The start of the first cell whose instant is not before the time. */
static inline u64 hrs_grid_next_cell(const struct hrs_grid *grid, u64 time, u32 width)
{
	u64 cell = time - time % width;

	return hrs_grid_instant(grid, cell, width) < time ? cell + width : cell;
}

/* The time that the instants in [from, to) stand for. */
static inline u64 hrs_grid_weight(const struct hrs_grid *grid, u64 from, u64 to, u32 width)
{
	return hrs_grid_next_cell(grid, to, width) - hrs_grid_next_cell(grid, from, width);
}

#endif
