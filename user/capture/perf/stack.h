/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/events.h"
#include "capture/perf_rings.h"

#define LARGEST_COPY (63U << 10)

/* What was read of a thread's native stacks at one time. */
struct taken_stack {
	u8 user_stack; /* enum raw_user_stack; RAW_USER_NO_TABLE if there are registers */
	u8 flags; /* enum raw_sample_flag */
	bool is_32_bit;
	u16 nr_kernel;
	u32 unknown_registers;
	u32 size;
	const u8 *bytes; /* from the stack pointer up */
	u64 registers[NR_REGISTERS];
	u64 kernel[MAX_KERNEL_DEPTH];
};

/* The same, with its own bytes. All zeroes is an empty one. */
struct kept_stack {
	struct taken_stack taken;
	ARRAY(u8) room;
};

void stack_keep(struct kept_stack *kept, const struct taken_stack *taken);

/* A sample of the clock or of a context switch. */
struct perf_sample {
	u32 pid, tid;
	u64 event; /* the id of the event that was opened, whichever thread inherited it */
	u64 period; /* 1 for a switch */
	struct taken_stack stack;
};

/* Asks for what perf_sample_parse() takes apart. */
void perf_sample_ask(struct perf_event_attr *attr, u32 copy_bytes, bool with_kernel);
/* Its bytes stay in the record. False if that is damaged. */
bool perf_sample_parse(const struct perf_event_header *record, struct perf_sample *sample);
