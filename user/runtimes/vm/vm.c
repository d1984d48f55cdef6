// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/vm.h"

struct epochs *vm_heap(struct vm *vm, u64 key)
{
	struct epochs *epochs = map_get_pointer(&vm->heaps, key);

	if (epochs)
		return epochs;
	epochs = xcalloc(1, sizeof(*epochs));
	epochs->number = ++vm->nr_heaps;
	map_set_pointer(&vm->heaps, key, epochs);
	return epochs;
}

void walk_enter_heap(struct vm_walk *walk, struct epochs *epochs)
{
	u64 ranges = unwinding_tag(walk->unwinding);

	walk->epochs = epochs;
	walk->moment = epochs_place(epochs, walk->vm->memory, walk->unwinding->time_ns);
	if (ranges && walk->moment.epoch)
		walk->salt = hash_u64(hash_u64(ranges) +
				      ((u64)epochs->number << 32 | walk->moment.epoch));
}

enum step walk_cut(struct vm_walk *walk)
{
	walk->cut = walk->state->read_outside ? CUT_END_OF_COPY : CUT_GENERATED_CODE;
	return STEP_CUT;
}

enum step walk_leave(struct vm_walk *walk)
{
	struct unwind_state *state = walk->state;
	struct frame caller;

	frame_find(walk->unwinding, walk->pc, false, &caller);
	if (!caller.file || !frame_is_credible(&caller)) {
		walk->unwinding->met_unknown_code |= !caller.range && walk->pc;
		return walk_cut(walk);
	}
	*walk->frame = caller;
	state->registers[DWARF_PC] = walk->pc;
	state->registers[DWARF_SP] = walk->sp;
	state->registers[DWARF_BP] = walk->bp;
	state->known = 1U << DWARF_PC | 1U << DWARF_SP | 1U << DWARF_BP;
	return STEP_CALLER;
}
