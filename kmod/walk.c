// SPDX-License-Identifier: GPL-2.0-only
#include "fast_paths.h"
#include "unwinder.h"
#include "x86/arch.h"
#include "x86/pages.h"

static __always_inline bool read_user_word(const void *unused, u64 address, u64 *word)
{
	return hrs_arch_read_user_word(u64_to_user_ptr(address), word);
}

static __always_inline bool read_by_page_tables(const void *cache, u64 address, u64 *word)
{
	return hrs_pages_read_word((struct hrs_page_cache *)cache, address, word);
}

static __always_inline struct hrs_cached_rule *pair_for(struct hrs_rule_cache *cache, u64 key)
{
	/* The low bits of code addresses differ most, and a multiplication carries them upwards. */
	struct hrs_cached_rule *pair =
		cache->pairs[(u32)key * GOLDEN_RATIO_32 >> (33 - HRS_RULE_CACHE_BITS)];

	/* Or the compiler works the address out again for each field. */
	OPTIMIZER_HIDE_VAR(pair);
	return pair;
}

struct walk {
	struct hrs_frame frame; /* already written out */
	u64 *next, *end;
	struct hrs_rule_cache *cache;
	u64 salt, limit;
	struct hrs_page_cache *pages; /* NULL to read directly */
};

/* Steps for as long as the cache has the rules, and returns HRS_USER_NO_TABLE at a miss. */
static __always_inline enum hrs_user_stack follow_cached_rules(struct walk *walk,
							       hrs_read_word read)
{
	struct hrs_rule_cache *cache = walk->cache;
	u64 salt = walk->salt, limit = walk->limit, *next = walk->next, *end = walk->end;
	struct hrs_frame frame = walk->frame;
	enum hrs_user_stack result;

	for (;;) {
		u64 key = frame.pc ^ salt;
		const struct hrs_cached_rule *entry = pair_for(cache, key);
		enum hrs_step step;

		if (unlikely(entry->key != key) && (++entry)->key != key) {
			result = HRS_USER_NO_TABLE;
			break;
		}
		step = hrs_step(&frame, &entry->rule, limit, read, walk->pages);
		if (unlikely(step != HRS_STEP_CALLER)) {
			if (step == HRS_STEP_BAD_STACK)
				result = HRS_USER_BAD_STACK;
			else if (entry->rule.kind == HRS_RULE_ROOT)
				result = HRS_USER_WHOLE;
			else if (entry->rule.kind == HRS_RULE_NONE)
				result = HRS_USER_NO_RULE;
			else
				result = HRS_USER_COMPLEX_RULE;
			break;
		}
		if (unlikely(next == end)) {
			result = HRS_USER_TOO_DEEP;
			break;
		}
		*next++ = frame.pc;
	}
	walk->frame = frame;
	walk->next = next;
	return result;
}

/* One user-access window covers the loop. It is not inlined, so that its state stays in registers. */
static noinline enum hrs_user_stack follow_directly(struct walk *walk)
{
	enum hrs_user_stack result;

	if (!user_access_begin((const void __user *)NULL, walk->limit + HRS_STACK_MARGIN))
		return HRS_USER_BAD_STACK;
	result = follow_cached_rules(walk, read_user_word);
	user_access_end();
	return result;
}

static noinline enum hrs_user_stack follow_by_page_tables(struct walk *walk)
{
	return follow_cached_rules(walk, read_by_page_tables);
}

/* Each round either ends the walk or gains a frame, so max_depth bounds it. */
static __always_inline enum hrs_user_stack follow_rules(struct walk *walk,
							const struct hrs_address_space *space)
{
	for (;;) {
		enum hrs_user_stack result =
			walk->pages ? follow_by_page_tables(walk) : follow_directly(walk);
		u64 key = walk->frame.pc ^ walk->salt;
		struct hrs_cached_rule *pair;
		struct hrs_rule rule;

		if (likely(result != HRS_USER_NO_TABLE) ||
		    !hrs_address_space_find_rule(space, walk->frame.pc, &rule))
			return result;
		pair = pair_for(walk->cache, key);
		pair[1] = pair[0];
		pair[0] = (struct hrs_cached_rule){ key, rule };
	}
}

/* A step that failed has left its frame half changed, so this starts from the leaf. */
static noinline enum hrs_user_stack walk_again(struct walk *walk,
					       const struct hrs_address_space *space,
					       const struct pt_regs *regs, u64 *frames)
{
	struct hrs_page_cache pages = {};
	enum hrs_user_stack result;

	walk->frame = hrs_arch_user_frame(regs);
	walk->next = frames + 1;
	walk->pages = &pages;
	result = follow_rules(walk, space);
	walk->pages = NULL;
	return result;
}

bool hrs_walk(struct hrs_unwinder *unwinder, struct hrs_sample *sample, struct pt_regs *regs)
{
	u64 *frames = hrs_sample_end(sample);
	struct walk walk = {
		.frame = hrs_arch_user_frame(regs),
		.next = frames + 1,
		.end = frames + unwinder->ctx->config.max_depth,
		.cache = &unwinder->rules,
		.limit = TASK_SIZE_MAX - HRS_STACK_MARGIN,
	};
	const struct hrs_address_space *space;
	bool may_interpret;

	frames[0] = walk.frame.pc;
	rcu_read_lock();
	space = hrs_address_spaces_find(unwinder->spaces, current->mm);
	if (unlikely(!user_64bit_mode(regs))) {
		sample->user_stack = HRS_USER_32_BIT;
	} else if (unlikely(!space)) {
		sample->user_stack = HRS_USER_NO_TABLE;
	} else if (unlikely(!hrs_sp_is_valid(walk.frame.sp, walk.limit))) {
		sample->user_stack = HRS_USER_BAD_STACK;
	} else {
		walk.salt = hrs_address_space_salt(space);
		sample->user_stack = hrs_uses(HRS_FAST_DIRECT_READS) ? follow_rules(&walk, space) :
								       HRS_USER_BAD_STACK;
		if (unlikely(sample->user_stack == HRS_USER_BAD_STACK))
			sample->user_stack = walk_again(&walk, space, regs, frames);
	}
	may_interpret = !space || rcu_access_pointer(space->interpreter);
	rcu_read_unlock();
	sample->nr_user = walk.next - frames;
	sample->record.size += (walk.next - frames) * sizeof(u64);
	return may_interpret;
}
