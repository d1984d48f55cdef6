/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SPACES_H
#define HRS_SPACES_H

#include <linux/hashtable.h>
#include <linux/mmu_notifier.h>

#include "tables.h"

/*
 * The code that the walk may pass through in one address space. A walk cannot tell a stale
 * mapping and leaves no bytes for a second try. So this belongs to an mm and never to a PID, a
 * mapping is checked against the live VMA, and a notifier drops it before it is unmapped.
 */
struct hrs_space {
	struct hlist_node node;
	const struct mm_struct *mm; /* held by the notifier, so its address is not reused */
	u64 salt; /* of cached rules; it changes whenever a mapping goes */
	struct hrs_mappings __rcu *mappings;
	struct hrs_interpreter __rcu *interpreter;
	raw_spinlock_t lock; /* for changes to the mappings and the salt */
	bool exited;
	struct mmu_notifier notifier;
	struct rcu_head rcu;
};

/* Changed under the recording's spaces_lock, and read under RCU. */
struct hrs_spaces {
	DECLARE_HASHTABLE(by_mm, 8);
	unsigned int count;
};

struct hrs_recording;

void hrs_spaces_deinit(struct hrs_spaces *spaces);
/* Before the module is unloaded: its code frees spaces some time after their recording. */
void hrs_spaces_wait_until_freed(void);

/* Finds or makes it, under the recording's spaces_lock. Returns an error pointer on failure. */
struct hrs_space *hrs_spaces_get(struct hrs_spaces *spaces, struct mm_struct *mm);
int hrs_spaces_map(struct hrs_recording *rec, const struct hrs_map_request *request);
int hrs_spaces_drop_table(struct hrs_recording *rec, unsigned long id);
/* Frees those whose process has exited. */
void hrs_spaces_reap(struct hrs_spaces *spaces);

static inline struct hrs_space *hrs_spaces_find(struct hrs_spaces *spaces,
						const struct mm_struct *mm)
{
	struct hrs_space *space;

	hash_for_each_possible_rcu(spaces->by_mm, space, node, (unsigned long)mm) {
		if (space->mm == mm)
			return space;
	}
	return NULL;
}

static inline u64 hrs_space_salt(const struct hrs_space *space)
{
	/* Pairs with renew_salt(): no rule of a dropped mapping is cached under the new salt. */
	return smp_load_acquire(&space->salt);
}

/* Under RCU. False if the address is in no known mapping. */
bool hrs_space_find_rule(const struct hrs_space *space, u64 address, struct hrs_rule *rule);

#endif
