// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/unwinder.h"

#include "unwind/file_rules.h"
#include "unwind/x86/scan.h"

/* Beyond this the rules are forgotten and found again, which keeps memory flat. */
#define MAX_RULES 100000
/* An open file takes about as much memory as this many. */
#define RULES_PER_FILE 50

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
	map_for_each(slot, &unwinder->by_binary)
		file_rules_destroy(slot->pointer);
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

void unwinder_forget(struct unwinder *unwinder, const struct binary *binary)
{
	struct file_rules *file = map_get_pointer(&unwinder->by_binary, binary->index);

	if (!file)
		return;
	unwinder->nr_rules -= RULES_PER_FILE + file->by_offset.count;
	map_remove(&unwinder->by_binary, binary->index);
	file_rules_destroy(file);
}

static struct file_rules *rules_of(struct unwinder *unwinder, struct binary *binary)
{
	struct file_rules *file = map_get_pointer(&unwinder->by_binary, binary->index);

	if (!file) {
		file = file_rules_create(binary);
		map_set_pointer(&unwinder->by_binary, binary->index, file);
		unwinder->nr_rules += RULES_PER_FILE;
	}
	return file;
}

static u64 offset_in(const struct mapping *mapping, u64 address)
{
	return address - mapping->start + mapping->offset;
}

static const struct frame_rule *find_rule(struct unwinder *unwinder, const struct abi *abi,
					  const struct mapping *mapping, u64 address, bool is_exact)
{
	struct file_rules *file = mapping->binary ? rules_of(unwinder, mapping->binary) : NULL;
	const struct frame_rule *rule;
	size_t known;

	if (!file || (!file->elf && binary_is_generated_code(file->binary)))
		return unwinder->frame_pointer[abi == &abi_i386];
	if (!file->elf || file->binary->is_32_bit != (abi == &abi_i386))
		return NULL;
	known = file->by_offset.count;
	rule = file_rules_find(file, offset_in(mapping, address), is_exact);
	unwinder->nr_rules += file->by_offset.count - known;
	return rule;
}

static bool is_return_address(const struct code_range *range, u64 address)
{
	struct binary *binary = range->mapping.binary;

	return !binary || !binary_load(binary) ||
	       scan_follows_call(binary, offset_in(&range->mapping, address));
}

void unwind(struct unwinder *unwinder, struct unwind_state *state, struct address_space *space,
	    u64 time_ns, struct unwound *stack)
{
	const struct abi *abi = state->abi;
	u64 address = state->registers[abi->pc];
	struct code_range *range = space_find_range(space, address, time_ns);
	bool is_exact = true;

	if (unwinder->nr_rules > MAX_RULES)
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
		    (rule->kind == FRAME_CLONING && !state->registers[DWARF_AX])) {
			stack->is_whole = true;
			return;
		}
		if (!rule_apply(rule, state))
			return;
		state->read_outside = false;
		is_exact = rule->kind == FRAME_SIGNAL;
		address = state->registers[abi->pc] - !is_exact;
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
