// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/unwinder.h"

#include <gelf.h>
#include <string.h>

#include "unwind/gaps.h"
#include "unwind/scan.h"

/* Beyond this the rules are forgotten and found again, which keeps memory flat. */
#define MOST_RULES 100000

struct file_rules {
	struct binary *binary;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	u64 entry_offset;
	struct map by_offset; /* twice the offset, plus 1 for a leaf's */
};

struct unwinder {
	struct map by_binary;
	size_t nr_rules;
	struct frame_rule *frame_pointer[2]; /* for 64-bit and 32-bit programs */
};

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->frame_pointer[0] = rule_from_compact(hrs_frame_pointer_rule(), &abi_x86_64);
	unwinder->frame_pointer[1] = rule_from_compact(hrs_frame_pointer_rule(), &abi_i386);
	return unwinder;
}

static void forget_files(struct unwinder *unwinder)
{
	map_for_each(slot, &unwinder->by_binary) {
		struct file_rules *file = slot->pointer;

		map_for_each(rule, &file->by_offset)
			rule_destroy(rule->pointer);
		map_free(&file->by_offset);
		dwarf_cfi_end(file->eh_frame);
		elf_end(file->elf);
		free(file);
	}
	map_free(&unwinder->by_binary);
	unwinder->nr_rules = 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	forget_files(unwinder);
	rule_destroy(unwinder->frame_pointer[0]);
	rule_destroy(unwinder->frame_pointer[1]);
	free(unwinder);
}

static struct file_rules *rules_of(struct unwinder *unwinder, struct binary *binary)
{
	struct file_rules *file = map_get_pointer(&unwinder->by_binary, binary->index);
	GElf_Ehdr header;

	if (file)
		return file;
	file = xcalloc(1, sizeof(*file));
	map_set_pointer(&unwinder->by_binary, binary->index, file);
	/* An open file takes as much memory as many rules. */
	unwinder->nr_rules += 50;
	file->binary = binary;
	file->elf = binary_open_elf(binary);
	if (!file->elf)
		return file;
	file->eh_frame = dwarf_getcfi_elf(file->elf);
	if (gelf_getehdr(file->elf, &header) && header.e_entry)
		binary_offset_of(binary, header.e_entry, &file->entry_offset);
	return file;
}

static struct frame_rule *work_out_rule(struct file_rules *file, const struct abi *abi, u64 offset,
					bool is_exact)
{
	struct frame_rule *rule;
	Dwarf_Frame *frame;
	u64 address;

	if (!binary_address_of(file->binary, offset, &address) ||
	    file->binary->is_32_bit != (abi == &abi_i386))
		return rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
	if (!file->eh_frame || dwarf_cfi_addrframe(file->eh_frame, address, &frame))
		return gap_rule(file->binary, file->entry_offset, offset, is_exact);
	rule = rule_from_libdw(frame, abi);
	free(frame);
	return rule;
}

static u64 offset_in(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}

/* Some runtimes put what they generate in shared memory, to map it twice. */
static bool is_shared_memory(const struct binary *binary)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/shm/", "/dev/zero", "/SYSV",
						"/anon_hugepage" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(binary->module.path, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return false;
}

static const struct frame_rule *find_rule(struct unwinder *unwinder, const struct abi *abi,
					  const struct mapping *mapping, u64 address, bool is_exact)
{
	struct file_rules *file = mapping->binary ? rules_of(unwinder, mapping->binary) : NULL;
	u64 offset = offset_in(mapping, address), key = offset * 2 + is_exact;
	struct frame_rule *rule;

	if (!file || (!file->elf && is_shared_memory(file->binary)))
		return unwinder->frame_pointer[abi == &abi_i386];
	if (!file->elf)
		return NULL;
	rule = map_get_pointer(&file->by_offset, key);
	if (!rule) {
		rule = work_out_rule(file, abi, offset, is_exact);
		map_set_pointer(&file->by_offset, key, rule);
		unwinder->nr_rules++;
	}
	return rule;
}

static bool is_return_address(const struct code_range *range, u64 address)
{
	struct binary *binary = range->mapping.binary;

	return !binary || !binary_load(binary) ||
	       scan_follows_call(binary, offset_in(&range->mapping, address));
}

void unwind(struct unwinder *unwinder, struct machine *machine, struct address_space *space,
	    u64 time_ns, struct unwound *stack)
{
	const struct abi *abi = machine->abi;
	u64 address = machine->registers[abi->pc];
	struct code_range *range = space_find_range(space, address, time_ns);
	bool is_exact = true;

	if (unwinder->nr_rules > MOST_RULES)
		forget_files(unwinder);
	stack->is_whole = false;
	stack->met_unknown_code = !range;
	for (stack->depth = 0; stack->depth < stack->max_depth;) {
		const struct frame_rule *rule;

		stack->ranges[stack->depth] = range;
		stack->frames[stack->depth++] = address;
		rule = range ? find_rule(unwinder, abi, &range->mapping, address, is_exact) : NULL;
		if (!rule || rule->kind == FRAME_UNKNOWN)
			return;
		if (rule->kind == FRAME_ROOT ||
		    (rule->kind == FRAME_CLONING && !machine->registers[DWARF_AX])) {
			stack->is_whole = true;
			return;
		}
		if (!rule_apply(rule, machine))
			return;
		machine->read_outside = false;
		is_exact = rule->kind == FRAME_SIGNAL;
		address = machine->registers[abi->pc] - !is_exact;
		if (address < range->mapping.start || address >= range->mapping.end ||
		    range->mapping.until_ns != UINT64_MAX)
			range = space_find_range(space, address, time_ns);
		if (!range) {
			stack->met_unknown_code = true;
			return;
		}
		if (rule->is_inferred && !is_return_address(range, address + 1))
			return;
	}
}
