// SPDX-License-Identifier: GPL-2.0-or-later
/* A fixed amount of work in three functions, for diff and annotate. */
#include "workload.h"

static FRAME void decode(int64_t instructions)
{
	spin(instructions * 3 / 4); /* the longer line */
	spin(instructions / 4); /* the shorter line */
}

static FRAME void render(int64_t instructions)
{
	spin(instructions);
}

static FRAME void encode(int64_t instructions)
{
	spin(instructions);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 4, "ROUNDS DECODE-MS RENDER-MS ENCODE-MS");
	for (int64_t round = amount(argv[1], 1); round > 0; round--) {
		decode(amount(argv[2], MS));
		render(amount(argv[3], MS));
		encode(amount(argv[4], MS));
	}
	return 0;
}
