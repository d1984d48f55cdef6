/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_WALK_H
#define HRS_WALK_H

#include <linux/ptrace.h>

#include <hrsampler/device.h>
#include <hrsampler/step.h>

#define HRS_RULE_CACHE_BITS 13

/*
 * Rules by address. A key is the address mixed with its address space's salt, which changes with
 * every unmapping. So entries hold values, never pointers, and need no invalidation. A key
 * may stand in either entry of a pair, the newer one first.
 */
struct hrs_rule_cache {
	struct hrs_cached_rule {
		u64 key;
		struct hrs_rule rule;
	} pairs[1 << (HRS_RULE_CACHE_BITS - 1)][2];
};

struct hrs_cpu;

/*
 * Appends the user frames, at least the leaf, and sets user_stack. Page faults must be off.
 * Returns false if the process is known to have no interpreter.
 */
bool hrs_walk(struct hrs_cpu *cpu, struct hrs_sample *sample, struct pt_regs *regs);

#endif
