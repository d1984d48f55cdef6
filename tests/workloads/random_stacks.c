// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A fixed amount of work, 31 frames deep like deep_loop, but through a new random choice among
 * 1,000 functions every 20,000 instructions. No two samples share more than main() and its callers.
 */
#include "workload.h"

#define FUNCTIONS 1000
#define DEPTH 27
#define INSTRUCTIONS_AT_LEAF 20000

typedef void step(int depth, uint64_t seed);
static step *const steps[FUNCTIONS];

INLINE uint64_t next_random(uint64_t seed)
{
	return seed * 6364136223846793005u + 1442695040888963407u;
}

INLINE void descend(int depth, uint64_t seed)
{
	steps[(seed >> 32) % FUNCTIONS](depth - 1, next_random(seed));
}

static FRAME void leaf(void)
{
	spin(INSTRUCTIONS_AT_LEAF);
}

/* The frames differ in size, as real ones do, so that no rule serves for all. */
#define DEFINE(number)                                            \
	static FRAME void step_##number(int depth, uint64_t seed) \
	{                                                         \
		char space[16 * (1##number % 7 + 1)];             \
		__asm__ volatile("" : : "r"(space) : "memory");   \
		depth > 1 ? descend(depth, seed) : leaf();        \
	}
#define NAME(number) step_##number,

/* clang-format off */
#define THOUSAND(f) HUNDRED(f, 0) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) \
	HUNDRED(f, 5) HUNDRED(f, 6) HUNDRED(f, 7) HUNDRED(f, 8) HUNDRED(f, 9)

THOUSAND(DEFINE)
static step *const steps[FUNCTIONS] = { THOUSAND(NAME) };
/* clang-format on */

int main(int argc, char **argv)
{
	int64_t start = wall_ns();

	need_arguments(argc, 1, "BILLIONS-OF-INSTRUCTIONS");
	for (int64_t left = amount(argv[1], SECOND) / INSTRUCTIONS_AT_LEAF; left > 0; left--)
		descend(DEPTH, next_random(left * 0x9e3779b97f4a7c15u));
	tell("wall_ns", wall_ns() - start);
	tell("cpu_ns", cpu_ns());
	return 0;
}
