// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/state.h"

#include <string.h>

void unwind_state_init(struct unwind_state *state, const struct stack_copy *copy)
{
	state->abi = registers_load(state->registers, copy->registers, copy->is_32_bit);
	state->known = ((2U << state->abi->pc) - 1) & ~copy->unknown_registers;
	state->copy = copy;
	state->first_run_reach =
		copy->nr_runs && !copy->is_32_bit ? copy->runs->size - sizeof(u64) + 1 : 0;
	state->goroutine = copy->goroutine;
	state->read_outside = false;
}

bool unwind_state_read(struct unwind_state *state, u64 address, u64 *word)
{
	for (u32 i = 0; i < state->copy->nr_runs; i++) {
		const struct stack_run *run = &state->copy->runs[i];
		u64 at = address - run->address;
		u32 half;

		if (at > run->size - state->abi->word)
			continue;
		if (state->abi->word == sizeof(*word)) {
			memcpy(word, run->bytes + at, sizeof(*word));
		} else {
			memcpy(&half, run->bytes + at, sizeof(half));
			*word = half;
		}
		return true;
	}
	state->read_outside = true;
	state->latest_outside = address;
	return false;
}
