// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rule_cache.h"

#include "unwind/unwinder.h"
#include "unwind/x86/scan.h"

/* Beyond this the rules are forgotten and found again. */
#define MAX_RULES 100000
/* An open file takes about as much memory as this many. */
#define RULES_PER_FILE 50
#define RECENT_RANGE_SHIFT 21

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));
	struct hrs_rule generated = { 16, -16, HRS_RULE_GENERATED };

	unwinder->generated[0] = rule_from_compact(generated, &abi_x86_64);
	unwinder->generated[1] = rule_from_compact(generated, &abi_i386);
	return unwinder;
}

static void forget_frames(struct unwinder *unwinder)
{
	free(unwinder->calls);
	unwinder->calls = NULL;
	memset(unwinder->recent, 0, sizeof(unwinder->recent));
}

static void forget_rules(struct unwinder *unwinder)
{
	forget_frames(unwinder);
	map_for_each(slot, &unwinder->by_binary)
		file_rules_destroy(slot->pointer);
	map_free(&unwinder->by_binary);
	map_for_each(slot, &unwinder->by_code)
		rule_destroy(slot->pointer);
	map_free(&unwinder->by_code);
	unwinder->nr_rules = 0;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	forget_rules(unwinder);
	rule_destroy(unwinder->generated[0]);
	rule_destroy(unwinder->generated[1]);
	free(unwinder);
}

void unwinder_trim(struct unwinder *unwinder)
{
	if (unwinder->nr_rules > MAX_RULES)
		forget_rules(unwinder);
}

void unwinder_forget(struct unwinder *unwinder, const struct binary *binary)
{
	struct file_rules *file = map_get_pointer(&unwinder->by_binary, binary->index);

	if (!file)
		return;
	forget_frames(unwinder);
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

static void find_range(struct unwinding *unwinding, u64 address)
{
	struct code_range *range = space_find_range(unwinding->space, address, unwinding->time_ns);
	bool is_32_bit = unwinding->abi == &abi_i386;
	struct frame *frame = &unwinding->latest;
	struct file_rules *file;

	*frame = (struct frame){ .range = range };
	if (!range)
		return;
	file = range->mapping.binary ? rules_of(unwinding->unwinder, range->mapping.binary) : NULL;
	if (!file || (!file->elf && binary_is_generated_code(file->binary)))
		frame->rule = unwinding->unwinder->generated[is_32_bit];
	else if (file->elf && file->binary->is_32_bit == is_32_bit)
		frame->file = file;
}

static bool is_lasting_range_of(const struct code_range *range, u64 address)
{
	return range && address >= range->mapping.start && address < range->mapping.end &&
	       range->mapping.until_ns == UINT64_MAX;
}

static __attribute__((noinline)) void enter_range(struct unwinding *unwinding, u64 address)
{
	struct recent_range *recent =
		&unwinding->unwinder
			 ->recent[hash_u64(address >> RECENT_RANGE_SHIFT) % RECENT_RANGES];
	u64 tag = unwinding_tag(unwinding);

	if (tag && recent->tag == tag && is_lasting_range_of(recent->frame.range, address) &&
	    recent->frame.range->mapping.from_ns <= unwinding->time_ns) {
		unwinding->latest = recent->frame;
		return;
	}
	find_range(unwinding, address);
	if (is_lasting_range_of(unwinding->latest.range, address))
		*recent = (struct recent_range){ tag, unwinding->latest };
}

void frame_place(struct unwinding *unwinding, u64 pc, bool is_exact, struct frame *frame)
{
	u64 address = pc - !is_exact;

	if (!is_lasting_range_of(unwinding->latest.range, address))
		enter_range(unwinding, address);
	*frame = unwinding->latest;
	frame->address = address;
	frame->is_exact = is_exact;
}

__attribute__((flatten)) void frame_find(struct unwinding *unwinding, u64 pc, bool is_exact,
					 struct frame *frame)
{
	u64 offset;

	frame_place(unwinding, pc, is_exact, frame);
	if (!frame->file)
		return;
	offset = frame_next_offset(frame) - !is_exact;
	frame->rule = file_rules_known(frame->file, offset, is_exact);
	if (likely(frame->rule))
		return;
	frame->rule = file_rules_find(frame->file, offset, is_exact);
	unwinding->unwinder->nr_rules++;
}

static const struct frame_rule *
infer_from_bytes(struct unwinder *unwinder, const struct frame *frame, const struct stack_run *code)
{
	u64 at = frame->address + !frame->is_exact - code->address, key;
	struct frame_rule *rule;

	if (at >= code->size || code->size - at < HRS_CODE_AHEAD)
		return NULL;
	key = hash_bytes(code->bytes, code->size) + 2 * at + frame->is_exact;
	rule = map_get_pointer(&unwinder->by_code, key);
	if (!rule) {
		struct hrs_rule edge = hrs_leaf_rule(code->bytes + at, HRS_RULE_NONE);

		if (frame->is_exact && edge.kind != HRS_RULE_NONE)
			rule = rule_from_compact(edge, &abi_x86_64);
		else
			rule = scan_to_return((struct machine_code){ code->bytes, code->size, NULL }, at, !frame->is_exact) ?:
				       rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
		map_set_pointer(&unwinder->by_code, key, rule);
		unwinder->nr_rules++;
	}
	return rule;
}

const struct frame_rule *frame_infer(struct unwinding *unwinding, const struct frame *frame,
				     const struct stack_copy *copy)
{
	const struct frame_rule *rule = NULL;

	if (frame->file) {
		size_t known = frame->file->by_offset.count;

		rule = file_rules_infer(frame->file, frame_next_offset(frame) - !frame->is_exact,
					frame->is_exact);
		unwinding->unwinder->nr_rules += frame->file->by_offset.count - known;
	} else if (!copy->is_32_bit) {
		rule = infer_from_bytes(unwinding->unwinder, frame, &copy->code);
	}
	return rule && rule->kind != FRAME_UNKNOWN ? rule : NULL;
}
