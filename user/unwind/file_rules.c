// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/file_rules.h"

#include "process/elf_file.h"
#include "symbols/dwarf_file.h"
#include "symbols/x86/plt.h"
#include "unwind/x86/gaps.h"
#include "unwind/x86/scan.h"

#define LARGEST_DEBUG_FRAME (64U << 20)
#define MAX_ROWS_BACK 64

/*
 * libdw overlooks an index whose section comes after .eh_frame, as gold has it, and then reads all
 * entries. In an image that is cut short of its section headers, it goes by the segments.
 */
static void open_eh_frame(struct file_rules *file, const GElf_Ehdr *header)
{
	GElf_Shdr entries, index;

	if (elf_find_section(file->elf, ".eh_frame", &entries) &&
	    elf_find_section(file->elf, ".eh_frame_hdr", &index) &&
	    entries.sh_offset < index.sh_offset && index.sh_offset < header->e_shoff &&
	    header->e_shoff < file->binary->size)
		file->segments = elf_open_bytes(file->binary->contents, header->e_shoff);
	file->eh_frame = dwarf_getcfi_elf(file->segments) ?: dwarf_getcfi_elf(file->elf);
}

struct file_rules *file_rules_create(struct binary *binary)
{
	struct file_rules *file = xcalloc(1, sizeof(*file));
	GElf_Ehdr header;

	file->binary = binary;
	file->elf = binary_open_elf(binary);
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return file;
	open_eh_frame(file, &header);
	file->audit.bounds.elf = file->elf;
	if (header.e_entry)
		binary_offset_of(binary, header.e_entry, &file->entry_offset);
	return file;
}

void file_rules_destroy(struct file_rules *file)
{
	map_for_each(rule, &file->by_offset)
		rule_destroy(rule->pointer);
	map_free(&file->by_offset);
	map_free(&file->callees);
	audit_free(&file->audit);
	array_free(&file->rows);
	dwarf_end(file->dwarf);
	if (file->dwarf_file)
		dwarf_file_close(file->dwarf_file);
	dwarf_cfi_end(file->eh_frame);
	elf_end(file->segments);
	elf_end(file->elf);
	free(file);
}

static Dwarf_CFI *debug_frame(struct file_rules *file)
{
	if (!file->has_tried_debug_frame && elf_has_dwarf(file->elf, DWARF_FOR_UNWINDING)) {
		file->dwarf_file = dwarf_file_open(file->elf, DWARF_FOR_UNWINDING,
						   LARGEST_DEBUG_FRAME, &(struct error){ "" });
		file->dwarf = file->dwarf_file ? dwarf_file_begin(file->dwarf_file) : NULL;
	}
	file->has_tried_debug_frame = true;
	return dwarf_getcfi(file->dwarf);
}

static struct frame_rule *ask_libdw(Dwarf_CFI *information, u64 address, const struct abi *abi)
{
	struct frame_rule *rule;
	Dwarf_Frame *frame;

	if (!information || dwarf_cfi_addrframe(information, address, &frame))
		return NULL;
	rule = rule_from_libdw(frame, abi);
	free(frame);
	return rule;
}

static struct frame_rule *ask_rows(struct file_rules *file, u64 offset, bool is_exact)
{
	struct hrs_rule rule;

	if (!file->has_tried_rows && rows_go_beyond_eh_frame(file->binary, file->elf) &&
	    !rows_build(file->binary, &file->rows))
		array_free(&file->rows);
	file->has_tried_rows = true;
	rule = hrs_rows_find(file->rows.items, file->rows.count, offset);
	if (rule.kind == HRS_RULE_ASSUMED_BP && is_exact &&
	    offset + HRS_CODE_AHEAD <= file->binary->size)
		rule = hrs_leaf_rule(file->binary->contents + offset, rule.kind);
	return rule.kind == HRS_RULE_NONE ? NULL : rule_from_compact(rule, &abi_x86_64);
}

/* lld and mold write no rules for their stubs. */
static struct frame_rule *ask_plt(struct file_rules *file, u64 address, const struct abi *abi)
{
	int words = plt_words_pushed(file->elf, address);
	struct hrs_rule rule = { .kind = HRS_RULE_SP, .cfa_offset = 8 * (words + 1) };

	return words < 0 ? NULL : rule_from_compact(rule, abi);
}

/* A wrong rule may well find the return address of an earlier call, and all its callers too. */
static struct frame_rule *overrule(struct file_rules *file, u64 offset, bool is_exact,
				   struct frame_rule *rule)
{
	struct frame_rule *inferred;
	struct suspect suspect;
	bool differs;

	if (rule->kind != FRAME_CALLED || rule->cfa.base != DWARF_SP || rule->lands_exceptions ||
	    !audit_find(&file->audit, file->binary, offset, &suspect))
		return rule;
	inferred = scan_to_return(code_of(file->binary), offset + !is_exact, !is_exact);
	if (!inferred)
		return rule;
	if (inferred->cfa.base == DWARF_SP && !inferred->cfa.loads)
		differs = inferred->cfa.offset != rule->cfa.offset;
	else
		differs = suspect.realigns;
	if (!differs || inferred->is_doubtful) {
		rule_destroy(inferred);
		return rule;
	}
	rule_destroy(rule);
	inferred->overrules = inferred->is_patch = true;
	inferred->compact = (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
	return inferred;
}

static struct frame_rule *ask_code(struct file_rules *file, u64 offset, bool is_exact)
{
	struct frame_rule *rule = gap_rule(file->binary, file->entry_offset, offset, is_exact);

	if (file->binary->is_32_bit)
		return rule;
	if (rule->kind == FRAME_ROOT)
		rule->compact.kind = HRS_RULE_ROOT;
	rule->is_patch = rule->kind == FRAME_ROOT || rule_to_compact(rule, &rule->compact);
	return rule;
}

static struct frame_rule *work_out(struct file_rules *file, u64 offset, bool is_exact)
{
	const struct abi *abi = file->binary->is_32_bit ? &abi_i386 : &abi_x86_64;
	struct frame_rule *rule;
	u64 address;

	if (!binary_address_of(file->binary, offset, &address))
		return rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
	rule = ask_libdw(file->eh_frame, address, abi);
	if (rule)
		return overrule(file, offset, is_exact, rule);
	if (is_exact)
		rule = ask_plt(file, address, abi);
	if (!rule)
		rule = ask_rows(file, offset, is_exact);
	if (!rule)
		rule = ask_libdw(debug_frame(file), address, abi);
	return rule ?: ask_code(file, offset, is_exact);
}

/* Go's table takes its entry and its trampoline for functions like any other. */
static struct frame_rule *work_out_leaf(struct file_rules *file, u64 offset)
{
	struct frame_rule *rule;

	if (!file->binary->follows_frame_pointers)
		return work_out(file, offset, true);
	if (offset == file->entry_offset)
		return rule_create(FRAME_ROOT, NULL, NULL, 0);
	rule = trampoline_rule(file->binary, offset, true) ?: work_out(file, offset, true);
	if (rule->kind == FRAME_CALLED && follows_go_clone(file->binary, offset)) {
		rule->kind = FRAME_CLONING;
		rule->is_patch = false;
	}
	return rule;
}

/* The byte before a signal trampoline may belong to any function. */
static struct frame_rule *work_out_caller(struct file_rules *file, u64 offset)
{
	enum hrs_call call = scan_call_before(file->binary, offset + 1);
	struct frame_rule *rule = call ? NULL : trampoline_rule(file->binary, offset + 1, false);

	if (!rule)
		rule = work_out(file, offset, false);
	rule->call = call;
	return rule;
}

const struct frame_rule *file_rules_find(struct file_rules *file, u64 offset, bool is_exact)
{
	u64 key = offset * 4 + is_exact;
	struct frame_rule *rule = map_get_pointer(&file->by_offset, key);

	if (!rule) {
		rule = is_exact ? work_out_leaf(file, offset) : work_out_caller(file, offset);
		map_set_pointer(&file->by_offset, key, rule);
	}
	return rule;
}

struct patch file_rules_patch(struct file_rules *file, u64 offset, const struct frame_rule *rule)
{
	struct suspect place = { offset, offset + 1, false };

	if (rule->overrules)
		audit_find(&file->audit, file->binary, offset, &place);
	return (struct patch){ file->binary, place.start, place.end - place.start, rule->compact };
}

/* For a call, whose function may never return. It starts where one of the rows before does. */
static struct frame_rule *infer_from_start(struct file_rules *file, u64 offset)
{
	const struct abi *abi = file->binary->is_32_bit ? &abi_i386 : &abi_x86_64;
	struct frame_rule *rule = NULL;
	Dwarf_Frame *frame;
	u64 address, start;

	if (!file->eh_frame || !binary_address_of(file->binary, offset, &address))
		return NULL;
	for (int left = MAX_ROWS_BACK;
	     left && !dwarf_cfi_addrframe(file->eh_frame, address, &frame); left--, address--) {
		struct frame_rule *row = rule_from_libdw(frame, abi);
		bool is_start = row->cfa.base == abi->sp && row->cfa.offset == abi->word;

		dwarf_frame_info(frame, &address, NULL, NULL);
		rule_destroy(row);
		free(frame);
		if (!is_start)
			continue;
		if (binary_offset_of(file->binary, address, &start))
			rule = scan_between(file->binary, start, offset + 1);
		break;
	}
	return rule;
}

/* A thread that is read from outside has no bp, so a rule from its function's start is of more use. */
static struct frame_rule *prefer(struct frame_rule *from_start, struct frame_rule *to_return)
{
	if (from_start && to_return)
		rule_destroy(to_return);
	return from_start ?: to_return;
}

const struct frame_rule *file_rules_infer(struct file_rules *file, u64 offset, bool is_exact)
{
	u64 key = offset * 4 + 2 + is_exact;
	struct frame_rule *rule = map_get_pointer(&file->by_offset, key);

	if (!rule) {
		rule = is_exact ? NULL : infer_from_start(file, offset);
		if (!rule)
			rule = scan_to_return(code_of(file->binary), offset + !is_exact, !is_exact);
		if (is_exact && offset && (!rule || rule->cfa.base == DWARF_BP))
			rule = prefer(infer_from_start(file, offset - 1), rule);
		if (!rule)
			rule = rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
		map_set_pointer(&file->by_offset, key, rule);
	}
	return rule;
}

/* Calls through these go to another file's function. */
static bool is_for_linking(const struct file_rules *file, u64 address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".got", ".got.plt" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (elf_find_section(file->elf, names[i], &header) &&
		    address - header.sh_addr < header.sh_size)
			return true;
	}
	return false;
}

static enum callee work_out_callee(const struct file_rules *file, u64 offset, enum hrs_call call)
{
	const u8 *end = file->binary->contents + offset;
	s32 distance = hrs_call_distance(end);
	u64 address;

	if (call == HRS_INDIRECT_CALL && (end[-6] != 0xff || end[-5] != 0x15)) /* by rip */
		return CALLEE_ANY;
	if (binary_address_of(file->binary, offset, &address) &&
	    is_for_linking(file, address + distance))
		return CALLEE_LINKED;
	if (call == HRS_INDIRECT_CALL)
		return CALLEE_ANY;
	return scan_may_jump_anywhere(file->binary, offset + distance) ? CALLEE_JUMPS :
									 CALLEE_FIXED;
}

enum callee file_rules_callee(struct file_rules *file, u64 offset)
{
	enum hrs_call call = scan_call_before(file->binary, offset);

	if (call && !map_get(&file->callees, offset))
		map_set(&file->callees, offset, work_out_callee(file, offset, call));
	return map_get(&file->callees, offset);
}
