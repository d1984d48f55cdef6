// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/cfi_program.h"

#include <dwarf.h>

#define MAX_REMEMBERED 8
#define PLT_STUB_SIZE 16

struct run {
	const struct cie *cie;
	struct cursor program;
	struct cfi_state state, remembered[MAX_REMEMBERED];
	u32 nr_remembered;
	struct saved ignored;
};

static struct saved *saved_in(struct run *run, u64 number)
{
	if (number == DWARF_BP)
		return &run->state.bp;
	if (number == DWARF_PC)
		return &run->state.pc;
	return number == DWARF_SP ? &run->state.sp : &run->ignored;
}

static void restore(struct run *run, u64 number)
{
	const struct cfi_state *initial = &run->cie->initial;

	*saved_in(run, number) = number == DWARF_BP ? initial->bp :
				 number == DWARF_PC ? initial->pc :
						      initial->sp;
}

static s64 scaled(const struct run *run, u64 factored)
{
	return (s64)(factored * (u64)run->cie->data_factor);
}

/* Takes an operation if it is the next. */
static bool takes(struct cursor *ops, u8 atom)
{
	return cursor_left(ops) && *ops->at == atom && cursor_take(ops, 1);
}

static s64 take_addend(struct cursor *ops)
{
	return takes(ops, DW_OP_plus_uconst) ? (s64)cursor_uleb(ops) : 0;
}

/* For code that has realigned its stack or moved to another, and keeps the old sp in its frame. */
static void define_cfa_by_saved_sp(struct cfi_state *state, struct cursor ops)
{
	enum cfa_form form = CFA_SAVED;

	if (!takes(&ops, DW_OP_breg7))
		return;
	state->cfa_slot = cursor_sleb(&ops);
	if (!takes(&ops, DW_OP_deref))
		return;
	state->cfa_offset = take_addend(&ops);
	if (!state->cfa_offset && takes(&ops, DW_OP_deref)) {
		form = CFA_LINKED;
		state->cfa_offset = take_addend(&ops);
	}
	if (!ops.failed && !cursor_left(&ops))
		state->cfa_form = form;
}

static void define_cfa_by_expression(struct run *run)
{
	static const u8 ucontext[] = { DW_OP_breg7, 0xa0, 0x01, DW_OP_deref };
	static const u8 plt_head[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 plt_tail[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	u64 size = cursor_uleb(&run->program);
	const u8 *bytes = cursor_take(&run->program, size);

	run->state.cfa_form = CFA_COMPLEX;
	if (!bytes)
		return;
	if (size == sizeof(ucontext) && !memcmp(bytes, ucontext, size)) {
		run->state.cfa_form = CFA_UCONTEXT;
	} else if (size == sizeof(plt_head) + 1 + sizeof(plt_tail) &&
		   !memcmp(bytes, plt_head, sizeof(plt_head)) &&
		   !memcmp(bytes + sizeof(plt_head) + 1, plt_tail, sizeof(plt_tail))) {
		run->state.cfa_offset = bytes[sizeof(plt_head)] - DW_OP_lit0;
		if (run->state.cfa_offset >= 0 && run->state.cfa_offset < PLT_STUB_SIZE)
			run->state.cfa_form = CFA_PLT;
	} else {
		define_cfa_by_saved_sp(&run->state, cursor_over(bytes, size));
	}
}

static void change_register(struct run *run, u8 opcode)
{
	struct cursor *program = &run->program;
	u64 number = cursor_uleb(program);
	struct saved saved = { .form = SAVE_COMPLEX };

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		saved.form = SAVE_AT_OFFSET;
		saved.offset =
			scaled(run, cursor_leb(program, opcode == DW_CFA_offset_extended_sf));
		break;
	case DW_CFA_restore_extended:
		restore(run, number);
		return;
	case DW_CFA_undefined:
		saved.form = SAVE_UNDEFINED;
		break;
	case DW_CFA_same_value:
		saved.form = SAVE_UNCHANGED;
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_take(program, cursor_uleb(program));
		break;
	default:
		cursor_uleb(program);
	}
	*saved_in(run, number) = saved;
}

static void change_cfa(struct run *run, u8 opcode)
{
	struct cfi_state *state = &run->state;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
		state->cfa_form = CFA_REGISTER;
	else if (state->cfa_form != CFA_REGISTER)
		state->cfa_form = CFA_COMPLEX;
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		state->cfa_register = cursor_uleb(&run->program);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		state->cfa_offset = (s64)cursor_uleb(&run->program);
	else if (opcode != DW_CFA_def_cfa_register)
		state->cfa_offset = scaled(run, cursor_sleb(&run->program));
}

/* Runs one instruction, and returns how far it advances. What is not understood fails the program. */
static u64 execute(struct run *run)
{
	struct cursor *program = &run->program;
	u8 opcode = *program->at++, operand = opcode & 0x3f;

	switch (opcode & 0xc0 ?: opcode) {
	case DW_CFA_advance_loc:
		return operand;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		return cursor_fixed(program, 1U << (opcode - DW_CFA_advance_loc1));
	case DW_CFA_offset:
		*saved_in(run, operand) =
			(struct saved){ SAVE_AT_OFFSET, scaled(run, cursor_uleb(program)) };
		break;
	case DW_CFA_restore:
		restore(run, operand);
		break;
	case DW_CFA_offset_extended ... DW_CFA_register:
	case DW_CFA_expression:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset ... DW_CFA_val_expression:
		change_register(run, opcode);
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		change_cfa(run, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		define_cfa_by_expression(run);
		break;
	case DW_CFA_remember_state:
		if (run->nr_remembered < MAX_REMEMBERED)
			run->remembered[run->nr_remembered++] = run->state;
		else
			cursor_fail(program);
		break;
	case DW_CFA_restore_state:
		if (run->nr_remembered)
			run->state = run->remembered[--run->nr_remembered];
		else
			cursor_fail(program);
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		break;
	case DW_CFA_nop:
		break;
	default:
		cursor_fail(program);
	}
	return 0;
}

static struct hrs_rule compact_rule(const struct cfi_state *state, bool is_signal)
{
	struct hrs_rule complex = { .kind = HRS_RULE_COMPLEX }, rule = { 0 };

	if (state->pc.form == SAVE_UNDEFINED)
		return (struct hrs_rule){ .kind = HRS_RULE_ROOT };
	if (is_signal && state->cfa_form == CFA_UCONTEXT && state->pc.form != SAVE_AT_OFFSET)
		return (struct hrs_rule){ .kind = HRS_RULE_SIGNAL };
	if (unlikely(state->cfa_form == CFA_SAVED || state->cfa_form == CFA_LINKED))
		rule = hrs_saved_sp_rule(state->cfa_form == CFA_SAVED ? HRS_RULE_SAVED_SP :
									HRS_RULE_LINKED_SP,
					 state->cfa_slot, state->cfa_offset);
	else if (state->cfa_form != CFA_REGISTER || state->cfa_offset <= 0 ||
		 state->cfa_offset > HRS_MAX_CFA_OFFSET || state->cfa_offset % 8)
		return complex;
	else if (state->cfa_register != DWARF_SP && state->cfa_register != DWARF_BP)
		return (struct hrs_rule){ state->cfa_offset, 0, HRS_RULE_BY_REGISTER };
	else
		rule = (struct hrs_rule){ state->cfa_offset, 0,
					  state->cfa_register == DWARF_SP ? HRS_RULE_SP :
									    HRS_RULE_BP };
	if (state->pc.form != SAVE_AT_OFFSET || state->pc.offset != -8 ||
	    state->sp.form > SAVE_UNDEFINED || state->bp.form == SAVE_COMPLEX)
		return complex;
	if (state->bp.form == SAVE_AT_OFFSET) {
		if (state->bp.offset >= 0 || state->bp.offset < HRS_MIN_BP_OFFSET ||
		    state->bp.offset % 8)
			return complex;
		rule.bp_offset = (s16)state->bp.offset;
	}
	return rule;
}

static void append_rows(const struct run *run, u64 from, u64 to, struct rows *table)
{
	struct cfi_state stub;

	if (likely(run->state.cfa_form != CFA_PLT)) {
		rows_append(table, from, compact_rule(&run->state, run->cie->is_signal));
		return;
	}
	/* Offsets and addresses agree in their low bits, since a file is mapped by pages. */
	stub = run->state;
	stub.cfa_form = CFA_REGISTER;
	stub.cfa_register = DWARF_SP;
	for (u64 at = from, pushed_at = run->state.cfa_offset; at < to;) {
		u64 inside = at % PLT_STUB_SIZE;

		stub.cfa_offset = inside < pushed_at ? 8 : 16;
		rows_append(table, at, compact_rule(&stub, run->cie->is_signal));
		at += (inside < pushed_at ? pushed_at : PLT_STUB_SIZE) - inside;
	}
}

bool cfi_run_initial(struct cie *cie, struct cursor program)
{
	struct run run = { .cie = cie, .program = program, .state.cfa_form = CFA_COMPLEX };

	while (cursor_left(&run.program)) {
		if (execute(&run))
			return false;
	}
	cie->initial = run.state;
	return !run.program.failed;
}

void cfi_run(const struct cie *cie, struct cursor program, u64 start, u64 end, struct rows *table)
{
	struct run run;

	run.cie = cie;
	run.program = program;
	run.state = cie->initial;
	run.nr_remembered = 0;
	while (cursor_left(&run.program) && start < end) {
		u64 advance = min_u64(execute(&run) * cie->code_factor, end - start);

		if (advance)
			append_rows(&run, start, start + advance, table);
		start += advance;
	}
	if (start < end && run.program.failed)
		rows_append(table, start, (struct hrs_rule){ .kind = HRS_RULE_COMPLEX });
	else if (start < end)
		append_rows(&run, start, end, table);
}
