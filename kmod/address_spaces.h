/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_ADDRESS_SPACES_H
#define HRS_ADDRESS_SPACES_H

#include <linux/hashtable.h>
#include <linux/mmu_notifier.h>

#include <hrsampler/interpreter.h>

#include "context.h"
#include "tables.h"

/* It never changes, and is freed with its address space. */
struct hrs_interpreter {
	u32 jit_frame_bytes; /* as its language has it */
	struct rcu_head rcu;
	unsigned long mmap_base; /* drawn anew by each exec */
	struct hrs_description description;
};

/*
 * The code that the walk may pass through in one address space. A walk cannot tell a stale
 * mapping and leaves no bytes for a second try. So this belongs to an mm and never to a PID, a
 * mapping is checked against the live VMA, and a notifier drops it before it is unmapped.
 */
struct hrs_address_space {
	struct hlist_node node;
	const struct mm_struct *mm; /* held by the notifier, so its address is not reused */
	u64 salt; /* of cached rules; it changes whenever a mapping goes */
	struct hrs_mappings __rcu *mappings;
	struct hrs_interpreter __rcu *interpreter;
	raw_spinlock_t lock; /* for changes to the mappings and the salt */
	bool exited;
	unsigned long created; /* in jiffies */
	struct mmu_notifier notifier;
	struct rcu_head rcu;
};

/* All that a recording has been told about its targets' code. Samples read it under RCU. */
struct hrs_address_spaces {
	DECLARE_HASHTABLE(by_mm, 8);
	unsigned int count;
	struct hrs_tables tables;
	u64 code_seed; /* for hashes of interpreted code; 0 until an interpreter is described */
	struct mutex
		lock; /* for changes; its holder may wait for a target, so a stop never takes it */
};

void hrs_address_spaces_deinit(struct hrs_address_spaces *spaces);
/* Address spaces are freed some time after their recording, so unloading must wait for that. */
void hrs_address_spaces_wait_until_freed(void);

/* Finds or makes an address space, under the set's lock. Returns an error pointer on failure. */
struct hrs_address_space *hrs_address_spaces_get(struct hrs_address_spaces *spaces,
						 struct mm_struct *mm);
int hrs_address_spaces_map(struct hrs_address_spaces *spaces, const struct hrs_context *ctx,
			   const struct hrs_map_request *request);
int hrs_address_spaces_drop_table(struct hrs_address_spaces *spaces, unsigned long id);
/* Frees the address spaces whose process has exited. */
void hrs_address_spaces_reap(struct hrs_address_spaces *spaces);

static inline struct hrs_address_space *hrs_address_spaces_find(struct hrs_address_spaces *spaces,
								const struct mm_struct *mm)
{
	struct hrs_address_space *space;

	hash_for_each_possible_rcu(spaces->by_mm, space, node, (unsigned long)mm) {
		if (space->mm == mm)
			return space;
	}
	return NULL;
}

static inline u64 hrs_address_space_salt(const struct hrs_address_space *space)
{
	/* Pairs with renew_salt(): no rule of a dropped mapping is cached under the new salt. */
	return smp_load_acquire(&space->salt);
}

/* Call it under RCU. Returns false if the address is in no known mapping. */
bool hrs_address_space_find_rule(const struct hrs_address_space *space, u64 address,
				 struct hrs_rule *rule);

#endif
