// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/gaps.h"

#include <string.h>
#include <sys/ucontext.h>

#include "unwind/x86/scan.h"

/* Start-up code is a few instructions that set up arguments, make a call or two and never return. */
#define LONGEST_ENTRY_STUB 80

/* mov $rt_sigreturn, %rax; syscall */
#define SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

#define CODE(bytes) (bytes), sizeof(bytes) - 1

/* Where the bytes begin, if they hold the offset or end at it; otherwise -1. */
static s64 find_around(const struct binary *binary, u64 offset, const char *bytes, size_t size)
{
	for (u64 start = offset > size ? offset - size : 0; start <= offset; start++) {
		if (start + size <= binary->size && !memcmp(binary->contents + start, bytes, size))
			return (s64)start;
	}
	return -1;
}

static struct frame_rule *signal_frame_rule(void)
{
	static const u8 slots[NR_REGISTERS] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	struct register_rule rules[NR_REGISTERS];

	for (u8 number = 0; number < NR_REGISTERS; number++)
		rules[number] = (struct register_rule){
			.number = number,
			.base = DWARF_SP,
			.loads = true,
			.offset = (s64)(offsetof(ucontext_t, uc_mcontext.gregs) +
					slots[number] * sizeof(u64)),
		};
	return rule_create(FRAME_SIGNAL, &(struct register_rule){ .base = DWARF_SP }, rules,
			   NR_REGISTERS);
}

static struct frame_rule *cloning_rule(void)
{
	struct frame_rule *rule = rule_from_compact(
		(struct hrs_rule){ .kind = HRS_RULE_SP, .cfa_offset = 8 }, &abi_x86_64);

	rule->kind = FRAME_CLONING;
	return rule;
}

/* Its C functions keep frame pointers, which hold but for a few instructions at either end. */
static struct frame_rule *vdso_32_rule(const struct binary *binary, u64 offset, bool is_exact)
{
	static const struct {
		const char *code;
		size_t size;
		u32 words; /* from sp to the caller's */
	} edges[] = {
		{ CODE("\x55\x89\xe5"), 1 }, /* push %ebp; mov %esp, %ebp */
		{ CODE("\xf3\x0f\x1e\xfb"), 1 }, /* endbr32 */
		{ CODE("\x89\xe5"), 2 },
		{ CODE("\xc3"), 1 }, /* ret */
	};

	for (size_t i = 0; is_exact && i < ARRAY_SIZE(edges); i++) {
		if (offset + edges[i].size <= binary->size &&
		    !memcmp(binary->contents + offset, edges[i].code, edges[i].size))
			return rule_from_compact(
				(struct hrs_rule){ .kind = HRS_RULE_SP,
						   .cfa_offset = 8 * edges[i].words },
				&abi_i386);
	}
	return rule_from_compact(hrs_frame_pointer_rule(), &abi_i386);
}

struct frame_rule *trampoline_rule(const struct binary *binary, u64 offset, bool is_exact)
{
	s64 start = binary->is_32_bit ? -1 : find_around(binary, offset, CODE(SIGRETURN));

	return start == (s64)offset || (start >= 0 && is_exact) ? signal_frame_rule() : NULL;
}

bool follows_go_clone(const struct binary *binary, u64 offset)
{
	/* syscall; cmp $0, %rax; je */
	return offset >= 2 &&
	       find_around(binary, offset, CODE("\x0f\x05\x48\x83\xf8\x00\x74")) == (s64)offset - 2;
}

struct frame_rule *gap_rule(const struct binary *binary, u64 entry_offset, u64 offset,
			    bool is_exact)
{
	u64 next = is_exact ? offset : offset + 1;
	struct frame_rule *rule;

	if (binary->is_32_bit && binary->dso.kind == DSO_VDSO)
		return vdso_32_rule(binary, offset, is_exact);
	if (!binary->is_32_bit) {
		if (find_around(binary, next, CODE(SIGRETURN)) >= 0)
			return signal_frame_rule();
		/* glibc's clone ends its information before: syscall; test %rax, %rax; jl; jz; ret */
		for (u64 back = 0; is_exact && back <= min_u64(offset, 4); back += 4) {
			if (find_around(binary, offset - back, CODE("\x0f\x05\x48\x85\xc0\x7c")) >=
			    0)
				return cloning_rule();
		}
		/* musl's clone, in the new thread: xor %ebp, %ebp; pop %rdi; call *%r9 */
		if (find_around(binary, next, CODE("\x31\xed\x5f\x41\xff\xd1")) >= 0)
			return rule_create(FRAME_ROOT, NULL, NULL, 0);
	}
	rule = scan_to_return(code_of(binary), next, !is_exact);
	if (entry_offset && offset - entry_offset < LONGEST_ENTRY_STUB &&
	    (!rule || rule->is_doubtful)) {
		if (rule)
			rule_destroy(rule);
		return rule_create(FRAME_ROOT, NULL, NULL, 0);
	}
	if (rule)
		return rule;
	rule = is_exact || binary->is_32_bit ? NULL : scan_from_start(binary, next);
	return rule ?: rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
}
