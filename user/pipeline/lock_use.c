// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/lock_use.h"

#include "process/binary.h"

/* Between the interpreter's call and the system call. */
#define MAX_LIBC_FRAMES 8
#define MAX_VERDICTS 65536

enum verdict {
	NOT_LOOKED_AT,
	CALLS_ANOTHER,
	WAITS_ON_CONDITION,
};

/* By the file's imports, which it has even when it is stripped. */
static enum verdict look_at_call(struct binary *binary, u64 return_address)
{
	Elf *elf = binary_open_elf(binary);
	struct image image;
	bool waits;
	u64 slot;

	if (!elf)
		return CALLS_ANOTHER;
	image_init(&image, elf);
	slot = image_slot_called_before(&image, return_address);
	waits = slot && (image_slot_imports(&image, slot, "pthread_cond_timedwait") ||
			 image_slot_imports(&image, slot, "pthread_cond_wait"));
	elf_end(elf);
	return waits ? WAITS_ON_CONDITION : CALLS_ANOTHER;
}

static bool waits_on_condition(struct condition_calls *calls,
			       const struct runtime_instance *instance, u64 time_ns,
			       const struct user_stack *user, struct address_space *space)
{
	for (u32 i = 1; i < user->depth && i <= MAX_LIBC_FRAMES; i++) {
		u64 address = user->frames[i] - instance->load_bias, offset;
		u64 key = hash_u64((uintptr_t)instance->runtime) + address;
		const struct code_range *range;
		enum verdict verdict;

		if (!segments_offset_of(&instance->runtime->segments, address, &offset))
			continue;
		verdict = map_get(&calls->verdicts, key);
		range = verdict ? NULL : space_find_range(space, user->frames[i], time_ns);
		if (range && range->mapping.binary) {
			verdict = look_at_call(range->mapping.binary, address + 1);
			if (calls->verdicts.count == MAX_VERDICTS)
				map_free(&calls->verdicts);
			map_set(&calls->verdicts, key, verdict);
		}
		return verdict == WAITS_ON_CONDITION;
	}
	return false;
}

struct lock_use lock_use_of(struct condition_calls *calls, const struct runtime_instance *instance,
			    u8 flags, const struct raw_sample *raw, const struct user_stack *user,
			    struct address_space *space)
{
	const struct language *language = instance->runtime->language;
	struct lock_use use = { .name = language->lock_name };

	if (!use.name)
		return use;
	if (raw->wait)
		use.awaits = flags & HRS_INTERP_AWAITS_LOCK ||
			     ((language->has_one_condition || flags & HRS_INTERP_WANTS_LOCK) &&
			      waits_on_condition(calls, instance, raw->time_ns, user, space));
	/* A waiter may be handed the lock before it is woken, and a wait is read as it ends. */
	use.holds = flags & HRS_INTERP_HOLDS_LOCK && !use.awaits;
	return use;
}
