// SPDX-License-Identifier: GPL-2.0-or-later
/* libFuzzer's entry, for the target that FUZZ_TARGET names. */
#include "targets.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	const struct fuzz_target *target = find_fuzz_target(getenv("FUZZ_TARGET"));

	MUST(target);
	target->run(bytes, size);
	return 0;
}
