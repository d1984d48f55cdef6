/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <elfutils/libdw.h>
#include <hrsampler/x86/code.h>

#include "unwind/state.h"

/* How to get a value of the caller's frame: base + offset, or an expression. */
struct register_rule {
	u8 number; /* of the register that it gives */
	u8 base; /* a register, BASE_CFA or BASE_EXPRESSION */
	bool loads; /* the result is the value's address */
	u16 nr_ops;
	s64 offset;
	Dwarf_Op *ops;
};

#define BASE_CFA 0xfe
#define BASE_EXPRESSION 0xff

enum frame_kind {
	FRAME_UNKNOWN,
	FRAME_CALLED,
	FRAME_OTHER_STACK, /* its caller may be on another */
	FRAME_SIGNAL, /* its caller was interrupted, so that pc is exact */
	FRAME_ASSUMED, /* by the frame pointer, in a runtime's own code */
	FRAME_GENERATED, /* by the frame pointer, if nothing gainsays it */
	FRAME_GO_SWITCH, /* by hrs_step_in_go() */
	FRAME_ROOT,
	FRAME_CLONING, /* just after a clone system call: a root in the child, a leaf in the parent */
};

/* The full form of a rule, for copied stacks. Callee-saved registers without a rule of their own are kept. */
struct frame_rule {
	enum frame_kind kind;
	bool is_inferred; /* from the instructions */
	bool is_doubtful; /* the way to a return took a jump or a call on trust */
	bool lands_exceptions; /* it overwrites its return address with that of an outer frame */
	bool overrules; /* it stands in for unwind information that the instructions gainsay */
	bool is_patch; /* the file's table lacks it, or is wrong here; compact is what it should say */
	u8 call; /* for a caller in a file: the enum hrs_call that it has made */
	struct hrs_rule compact; /* if it was made from one */
	struct register_rule cfa;
	u32 nr_registers;
	struct register_rule registers[];
};

struct frame_rule *rule_create(enum frame_kind kind, const struct register_rule *cfa,
			       const struct register_rule *rules, u32 count);
struct frame_rule *rule_from_libdw(Dwarf_Frame *frame, const struct abi *abi);
/* Those that only .eh_frame gives, NONE and COMPLEX give FRAME_UNKNOWN. */
struct frame_rule *rule_from_compact(struct hrs_rule compact, const struct abi *abi);
/* False if no compact rule says the same of sp, bp and the return address. For inferred rules. */
bool rule_to_compact(const struct frame_rule *rule, struct hrs_rule *compact);
void rule_destroy(struct frame_rule *rule);

/* What a rule makes of a state. It can be looked at before the state is changed. */
struct caller {
	u64 pc, cfa;
	u32 known;
	u64 values[NR_REGISTERS]; /* in the order of the rule's registers */
};

bool rule_evaluate(const struct frame_rule *rule, struct unwind_state *state,
		   struct caller *caller);
/* Turns the state into that of its frame's caller. */
void rule_commit(const struct frame_rule *rule, const struct caller *caller,
		 struct unwind_state *state);
