// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/scan.h"

#include <string.h>

#include "base/map.h"
#include "unwind/x86/lengths.h"
#include "unwind/x86/path.h"

/* Ciphers and hashes unroll all their rounds. */
#define MAX_INSTRUCTIONS 16000
#define FUNCTION_ALIGNMENT 16
#define MAX_STARTS 32
#define FURTHEST_START 4096
#define BYTES_TO_FALL_IN_STEP 64
#define MAX_GUESSES 16
#define WITNESSES 8
#define FURTHEST_WITNESS (256 << 10)

enum goal {
	TO_RETURN,
	TO_OWN_RETURN, /* not by a tail call through the GOT, and with nothing taken on trust */
	TO_OFFSET,
	TO_INDIRECT_JUMP,
};

enum progress {
	GOES_ON,
	ARRIVES,
	DEAD_END,
};

struct way {
	struct path path;
	struct value sp_at_call; /* of the latest call on the way, if any */
	u64 call_end;
	bool has_popped; /* the latest change to sp took something off the stack */
	bool is_doubtful; /* it breaks the ABI's alignment, which is fine if that call returns */
};

struct search {
	struct disassembler reader;
	enum goal goal;
	u64 offset; /* for TO_OFFSET */
	u64 start; /* if that follows a call */
	struct symbols symbols;
	ARRAY(struct way) branches, guesses;
	struct way way;
	struct frame_rule *rule; /* for the goals that are returns */
	bool doubts_calls; /* a way goes on only after a call that is shown to return */
	bool lost_track;
	bool has_frame; /* some way has used the bp with which it began as a frame pointer */
	bool unlinks_frame; /* and has loaded bp from where that points */
};

static void search_init(struct search *search, struct machine_code code, enum goal goal, u64 from)
{
	*search = (struct search){ .goal = goal, .way.sp_at_call = UNKNOWN_VALUE };
	disassembler_init(&search->reader, code);
	path_begin(&search->way.path, &search->symbols, from);
}

static void search_deinit(struct search *search)
{
	disassembler_deinit(&search->reader);
	array_free(&search->symbols);
	array_free(&search->branches);
	array_free(&search->guesses);
}

/*
 * After a call that never returns, a path runs on into the next function. The ABI gives that away:
 * within one function the stack is aligned at every call, and one word off at every return.
 */
static bool is_aligned_like_calls(const struct way *way, s64 off_by)
{
	struct value sp = way->path.registers[DWARF_SP], at_call = way->sp_at_call;

	return at_call.symbol != sp.symbol || !(((s64)sp.offset - at_call.offset + off_by) & 15);
}

/* Assembly need not align its own calls. The instruction is tried again once all else has failed. */
static enum progress put_off(struct search *search)
{
	struct way way = search->way;

	way.path.offset = search->reader.instruction->address;
	way.sp_at_call = UNKNOWN_VALUE;
	way.is_doubtful = true;
	if (search->goal == TO_RETURN)
		array_push(&search->guesses, way);
	return DEAD_END;
}

static enum progress on_return(struct search *search)
{
	u8 word = search->reader.word;

	if (search->goal > TO_OWN_RETURN)
		return DEAD_END;
	if (!is_aligned_like_calls(&search->way, word))
		return put_off(search);
	search->rule = path_rule_at_return(&search->way.path, word == 8 ? &abi_x86_64 : &abi_i386);
	return search->rule ? ARRIVES : DEAD_END;
}

/* 32-bit position-independent code has the GOT's address in ebx. */
static bool is_through_got(const struct disassembler *reader)
{
	const cs_x86_op *target = reader->operands;

	return target->type == X86_OP_MEM && !target->mem.index &&
	       target->mem.base == (reader->word == 8 ? X86_REG_RIP : X86_REG_EBX);
}

/* Whether the function has just taken down its frame, on the way or right before it began. */
static bool has_left_frame(const struct search *search)
{
	const u8 *end = search->reader.code.bytes + search->reader.instruction->address;
	struct value sp = search->way.path.registers[DWARF_SP];

	if (sp.symbol != DWARF_SP || sp.offset > 0)
		return search->way.has_popped;
	if (search->reader.instruction->address < 4)
		return false;
	return (end[-1] & 0xf8) == 0x58 || /* pop */
	       (end[-3] == 0x83 && end[-2] == 0xc4); /* add to sp */
}

static enum progress on_indirect_jump(struct search *search)
{
	if (search->goal == TO_INDIRECT_JUMP)
		return ARRIVES;
	if (search->goal != TO_RETURN || !search->reader.code.binary)
		return DEAD_END;
	if (is_through_got(&search->reader) || has_left_frame(search))
		return on_return(search);
	/* A case of the switch follows; or, after a tail call, a function with the same sp. */
	array_push(&search->guesses, search->way);
	return DEAD_END;
}

static bool call_returns(struct machine_code code, u64 end);

static enum progress on_call(struct search *search)
{
	const cs_x86_op *target = search->reader.operands;
	struct way *way = &search->way;

	/* This is how 32-bit code finds its own address. */
	if (target->type == X86_OP_IMM && (u64)target->imm == way->path.offset)
		return path_push(&way->path, UNKNOWN_VALUE, search->reader.word) ? GOES_ON :
										   DEAD_END;
	/* It also calls a helper for that, before it has aligned its stack. */
	if (search->goal == TO_OFFSET && search->reader.word == 4)
		return GOES_ON;
	if (search->doubts_calls && way->path.offset != search->offset &&
	    !call_returns(search->reader.code, way->path.offset))
		return DEAD_END;
	if (search->goal != TO_INDIRECT_JUMP && !is_aligned_like_calls(way, 0))
		return put_off(search);
	way->sp_at_call = way->path.registers[DWARF_SP];
	way->call_end = way->path.offset;
	return GOES_ON;
}

static void note_frame_pointer(struct search *search)
{
	const cs_insn *instruction = search->reader.instruction;
	const cs_x86_op *target = search->reader.operands, *source = target + 1;
	struct value bp = search->way.path.registers[DWARF_BP];

	if (bp.symbol != DWARF_BP || bp.offset || search->reader.word != 8)
		return;
	search->has_frame |= instruction->id == X86_INS_LEAVE ||
			     (instruction->id == X86_INS_MOV && target->type == X86_OP_REG &&
			      target->reg == X86_REG_RSP && source->type == X86_OP_REG &&
			      source->reg == X86_REG_RBP);
	if (instruction->id != X86_INS_MOV || source->type != X86_OP_MEM ||
	    source->mem.base != X86_REG_RBP || source->mem.index)
		return;
	/* What was spilled before a call is loaded right after it. */
	search->has_frame |= instruction->address == search->start && source->mem.disp < 0;
	search->unlinks_frame |= target->reg == X86_REG_RBP && !source->mem.disp;
}

/* Clang's checks end in ud1, whose name depends on Capstone's version. */
static bool is_trap(const cs_insn *instruction)
{
	return instruction->id == X86_INS_HLT || instruction->id == X86_INS_INT3 ||
	       !strncmp(instruction->mnemonic, "ud", 2);
}

/* The path's offset is already past the instruction. */
static enum progress execute(struct search *search)
{
	const struct disassembler *reader = &search->reader;
	struct path *path = &search->way.path;
	const struct value *sp = &path->registers[DWARF_SP], old_sp = *sp;

	if (is_trap(reader->instruction))
		return DEAD_END;
	switch (reader->instruction->id) {
	case X86_INS_RET:
		return on_return(search);
	case X86_INS_JMP:
		if (reader->operands->type != X86_OP_IMM)
			return on_indirect_jump(search);
		path->offset = reader->operands->imm;
		return GOES_ON;
	case X86_INS_CALL:
		return on_call(search);
	default:
		break;
	}
	if (cs_insn_group(reader->handle, reader->instruction, X86_GRP_JUMP)) {
		array_push(&search->branches, search->way);
		search->branches.items[search->branches.count - 1].path.offset =
			reader->operands->imm;
		return GOES_ON;
	}
	note_frame_pointer(search);
	if (!path_execute(path, reader)) {
		search->lost_track = true;
		return DEAD_END;
	}
	if (sp->symbol != old_sp.symbol)
		search->way.has_popped = reader->instruction->id == X86_INS_LEAVE;
	else if (sp->offset != old_sp.offset)
		search->way.has_popped = sp->offset > old_sp.offset;
	return GOES_ON;
}

/* Follows every branch until a path reaches the goal. */
static bool explore(struct search *search, struct map *seen)
{
	struct path *path = &search->way.path;

	while (seen->count < MAX_INSTRUCTIONS) {
		enum progress progress = DEAD_END;

		if (!map_get(seen, path->offset)) {
			map_set(seen, path->offset, true);
			if (disassemble(&search->reader, &path->offset))
				progress = execute(search);
			else
				search->lost_track = true;
		}
		if (progress == ARRIVES || (progress == GOES_ON && search->goal == TO_OFFSET &&
					    path->offset == search->offset))
			return true;
		if (progress == GOES_ON)
			continue;
		if (!search->branches.count)
			return false;
		search->way = search->branches.items[--search->branches.count];
	}
	search->lost_track = true;
	return false;
}

static bool explore_once(struct search *search)
{
	struct map seen = { 0 };
	bool arrived = explore(search, &seen);

	map_free(&seen);
	return arrived;
}

/* Of the calls that never return, none is through a register. */
static bool call_returns(struct machine_code code, u64 end)
{
	struct search search;

	if (end < HRS_LONGEST_CALL || end > code.size)
		return false;
	if (hrs_call_before(code.bytes + end) != HRS_DIRECT_CALL)
		return code.bytes[end - 6] != 0xff || code.bytes[end - 5] != 0x15;
	search_init(&search, code, TO_OWN_RETURN, end + hrs_call_distance(code.bytes + end));
	explore_once(&search);
	search_deinit(&search);
	if (search.rule)
		rule_destroy(search.rule);
	return search.rule;
}

static struct frame_rule *inferred_frame_pointer_rule(void)
{
	struct frame_rule *rule = rule_from_compact(hrs_frame_pointer_rule(), &abi_x86_64);

	rule->kind = FRAME_CALLED;
	rule->is_inferred = rule->is_doubtful = true;
	return rule;
}

struct frame_rule *scan_to_return(struct machine_code code, u64 offset, bool follows_call)
{
	struct map seen = { 0 };
	struct search search;

	search_init(&search, code, TO_RETURN, offset);
	if (follows_call) {
		search.way.sp_at_call = search.way.path.registers[DWARF_SP];
		search.way.call_end = search.start = offset;
	}
	explore(&search, &seen);
	for (size_t i = 0; !search.rule && i < min_u64(search.guesses.count, MAX_GUESSES); i++) {
		search.way = search.guesses.items[i];
		if (search.way.is_doubtful) {
			if (!call_returns(code, search.way.call_end))
				continue;
			map_remove(&seen, search.way.path.offset);
			search.way.is_doubtful = false;
		}
		if (explore(&search, &seen))
			search.rule->is_doubtful = true;
	}
	/* A runtime's stubs jump on to the next, and move sp by the arguments that they were given. */
	if (search.has_frame && code.binary && (!search.rule || search.unlinks_frame)) {
		if (search.rule)
			rule_destroy(search.rule);
		search.rule = inferred_frame_pointer_rule();
	}
	map_free(&seen);
	search_deinit(&search);
	return search.rule;
}

bool scan_may_jump_anywhere(const struct binary *binary, u64 offset)
{
	struct search search;
	bool may;

	search_init(&search, code_of(binary), TO_INDIRECT_JUMP, offset);
	may = explore_once(&search) || search.lost_track;
	search_deinit(&search);
	return may;
}

/* Whether the bytes before an offset are padding, a return, a jump or a call. */
static bool can_end_function(const struct binary *binary, u64 offset)
{
	const u8 *end = binary->contents + offset;

	return !end[-1] || end[-1] == 0x90 || end[-1] == 0xc3 || end[-1] == 0xcc ||
	       end[-2] == 0xeb || end[-2] == 0xff || end[-5] == 0xe8 || end[-5] == 0xe9;
}

/* Compilers save these registers, or make room, before anything else in a function that makes calls. */
static bool opens_frame(const struct binary *binary, u64 offset)
{
	const u8 *code = binary->contents + offset;

	if (offset + 8 > binary->size)
		return false;
	if (!memcmp(code, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
		code += 4;
	return code[0] == 0x53 || code[0] == 0x55 || /* push %rbx, %rbp */
	       (code[0] == 0x41 && code[1] >= 0x54 && code[1] <= 0x57) || /* push %r12 to %r15 */
	       (code[0] == 0x48 && (code[1] == 0x81 || code[1] == 0x83) &&
		code[2] == 0xec); /* sub from %rsp */
}

static struct frame_rule *follow_between(const struct binary *binary, u64 start, u64 return_offset,
					 bool doubts_calls)
{
	const struct abi *abi = binary->is_32_bit ? &abi_i386 : &abi_x86_64;
	struct frame_rule *rule = NULL;
	struct search search;
	const struct value *sp = &search.way.path.registers[DWARF_SP];

	search_init(&search, code_of(binary), TO_OFFSET, start);
	search.offset = return_offset;
	search.doubts_calls = doubts_calls;
	/* From anywhere but its function's start, a path has made too little room to align a call. */
	if (explore_once(&search) && sp->symbol == DWARF_SP && sp->offset < 0 &&
	    sp->offset >= -(1 << 20) && !((sp->offset - abi->word) & 15))
		rule = path_rule_from_start(&search.way.path, abi);
	search_deinit(&search);
	return rule;
}

struct frame_rule *scan_between(const struct binary *binary, u64 start, u64 return_offset)
{
	return follow_between(binary, start, return_offset, false);
}

/* Whether the functions just before an offset were all compiled to keep a frame pointer. */
static bool keeps_frame_pointers(const struct binary *binary, u64 offset)
{
	u64 start = offset & -(u64)FUNCTION_ALIGNMENT;
	u32 witnesses = 0;

	for (; witnesses < WITNESSES && start && offset - start < FURTHEST_WITNESS;
	     start -= FUNCTION_ALIGNMENT) {
		if (!opens_frame(binary, start) ||
		    binary->contents[start - 1] != 0xcc) /* padding */
			continue;
		if (!memmem(binary->contents + start, 8, "\x55\x48\x89\xe5", 4))
			return false;
		witnesses++;
	}
	return witnesses == WITNESSES;
}

/*
 * Code that is compiled for size aligns no function, and may push any register to make room. Read
 * from some way before, the bytes fall into the true instructions, and only those can be a start.
 */
static struct frame_rule *scan_from_unaligned_start(const struct binary *binary, u64 return_offset)
{
	u64 from = return_offset - min_u64(return_offset, FURTHEST_START), at = from,
	    starts[MAX_STARTS];
	struct frame_rule *rule = NULL;
	u32 count = 0;

	while (at < return_offset && return_offset + INSTRUCTION_REACH <= binary->size) {
		const u8 *code = binary->contents + at;
		struct outline outline = outline_of(code);

		at += outline.length ?: 1;
		if ((outline.effect == SP_LEFT || *code == 0xe8) &&
		    at - from > BYTES_TO_FALL_IN_STEP && at < return_offset &&
		    (opens_frame(binary, at) || (u8)(binary->contents[at] - 0x50) <= 2))
			starts[count++ % MAX_STARTS] = at;
	}
	for (u32 i = 1; !rule && at == return_offset && i <= min_u64(count, MAX_STARTS); i++)
		rule = follow_between(binary, starts[(count - i) % MAX_STARTS], return_offset,
				      true);
	return rule;
}

struct frame_rule *scan_from_start(const struct binary *binary, u64 return_offset)
{
	u64 start = (return_offset - 1) & -(u64)FUNCTION_ALIGNMENT;
	struct frame_rule *rule = NULL;

	for (u32 left = MAX_STARTS; !rule && left && start && start < binary->size;
	     left--, start -= FUNCTION_ALIGNMENT) {
		if (can_end_function(binary, start) && opens_frame(binary, start))
			rule = scan_between(binary, start, return_offset);
	}
	if (!rule && return_offset < binary->size && keeps_frame_pointers(binary, return_offset))
		rule = inferred_frame_pointer_rule();
	return rule ?: scan_from_unaligned_start(binary, return_offset);
}

enum hrs_call scan_call_before(const struct binary *binary, u64 offset)
{
	if (offset < HRS_LONGEST_CALL || offset > binary->size)
		return HRS_NO_CALL;
	return hrs_call_before(binary->contents + offset);
}
