/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a few bytes of machine code tell about a frame. The module and the tool both compile this. */
#ifndef HRSAMPLER_CODE_H
#define HRSAMPLER_CODE_H

#include <hrsampler/x86/step.h>

/* Without prefixes, which come first and so do not matter. */
#define HRS_LONGEST_CALL 7
/* The functions that look ahead read this many bytes. */
#define HRS_CODE_AHEAD 8
/* A leaf without a frame is taken to be no longer than this. */
#define HRS_LONGEST_STUB 4096
/* If a file has called it, its return address is looked for among this many words from sp. */
#define HRS_WORDS_OF_A_STUB 16

enum hrs_call {
	HRS_NO_CALL,
	HRS_DIRECT_CALL,
	HRS_INDIRECT_CALL,
};

/* The length of "call *operand", from its ModRM byte and the one after it. */
static inline int hrs_indirect_call_length(const __u8 *modrm, int room)
{
	int mode = *modrm >> 6, base = *modrm & 7, has_sib = mode != 3 && base == 4;

	if (has_sib && room > 2)
		base = modrm[1] & 7;
	if (mode == 2 || (!mode && base == 5))
		return 2 + has_sib + 4;
	return 2 + has_sib + (mode == 1);
}

static inline __s32 hrs_call_distance(const __u8 *end)
{
	return (__s32)(end[-4] | end[-3] << 8 | end[-2] << 16 | (__u32)end[-1] << 24);
}

/* The kind of call that ends here. It reads HRS_LONGEST_CALL bytes back. */
static inline enum hrs_call hrs_call_before(const __u8 *end)
{
	/* The bytes of an indirect call would make a distance beyond any real file. */
	if (end[-5] == 0xe8 && (end[-1] < 0x10 || end[-1] >= 0xf0))
		return HRS_DIRECT_CALL;
	for (int length = 2; length <= HRS_LONGEST_CALL; length++) {
		const __u8 *at = end - length;

		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    hrs_indirect_call_length(at + 1, length) == length)
			return HRS_INDIRECT_CALL;
	}
	return end[-5] == 0xe8 ? HRS_DIRECT_CALL : HRS_NO_CALL;
}

/* Whether the call that ends at an address may have led straight to the code at pc. */
static inline bool hrs_calls_near(const __u8 *end, __u64 address, __u64 pc)
{
	return end[-5] == 0xe8 && pc - (address + hrs_call_distance(end)) < HRS_LONGEST_STUB;
}

static inline const __u8 *hrs_after_endbr(const __u8 *code)
{
	return code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e ? code + 4 : code;
}

/* Code that begins by moving a register to sp, as where a coroutine of makecontext() returns to. */
static inline bool hrs_leaves_stack(const __u8 *code)
{
	code = hrs_after_endbr(code);
	return (code[0] & 0xfb) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 0xc4;
}

/* For a leaf that keeps a frame pointer. At either end of its function, bp is the caller's. */
static inline struct hrs_rule hrs_leaf_rule(const __u8 *code, enum hrs_rule_kind otherwise)
{
	const __u8 *next = hrs_after_endbr(code);
	bool pushes_bp = *next == 0x55;

	next += pushes_bp;
	/* mov %rsp, %rbp, in either encoding */
	if (next[0] == 0x48 &&
	    ((next[1] == 0x89 && next[2] == 0xe5) || (next[1] == 0x8b && next[2] == 0xec)))
		return (struct hrs_rule){ .cfa_offset = pushes_bp ? 8 : 16, .kind = HRS_RULE_SP };
	if (*code == 0xc3 || *code == 0xc2) /* ret */
		return (struct hrs_rule){ .cfa_offset = 8, .kind = HRS_RULE_SP };
	return (struct hrs_rule){ 16, -16, otherwise };
}

#endif
