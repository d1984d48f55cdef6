/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CODE_CACHE_H
#define HRS_CODE_CACHE_H

#include <hrsampler/interpreter.h>

#include "runtimes/platform.h"

#define HRS_DEFINED_CODES 4096
#define HRS_CODES_A_SET 8
#define HRS_MET_BITS 9

/* What a walk has worked out about a function. Nothing is freed during a walk, so it stays true. */
struct hrs_met_code {
	u64 tag, key;
	u64 start; /* of its instructions */
	u32 size, flags;
};

/* A function that the walk will define once it has all frames. The words are its language's. */
struct hrs_pending_code {
	u64 key, code, method;
};

/* What one CPU, or one reader, remembers of interpreted functions. All zeroes is an empty cache. */
struct hrs_code_cache {
	u64 defined[HRS_DEFINED_CODES]; /* stamps, the newest of each set first */
	struct hrs_met_code met[1 << HRS_MET_BITS];
	struct hrs_pending_code pending[HRS_MAX_PENDING_CODES];
	u64 walks;
};

/* Each code's stamp changes at a time of its own, so no sample has to define a whole stack again. */
static __always_inline u64 hrs_code_stamp(u64 key, u64 now)
{
	return key + ((key + now) >> HRS_CODE_EPOCH_SHIFT);
}

static __always_inline bool hrs_is_stamp_of(u64 stamp, u64 key)
{
	return !((stamp - key) >> (64 - HRS_CODE_EPOCH_SHIFT));
}

/* These go by pointers, since UBSAN would check an index with a call. */
static __always_inline u64 *hrs_code_set(struct hrs_code_cache *cache, u64 key)
{
	return cache->defined + (key & (HRS_DEFINED_CODES - HRS_CODES_A_SET));
}

static __always_inline bool hrs_code_is_defined(struct hrs_code_cache *cache, u64 key, u64 now)
{
	const u64 *set = hrs_code_set(cache, key);
	u64 stamp = hrs_code_stamp(key, now);

	BUILD_BUG_ON(HRS_CODES_A_SET != 8);
	return set[0] == stamp || set[1] == stamp || set[2] == stamp || set[3] == stamp ||
	       set[4] == stamp || set[5] == stamp || set[6] == stamp || set[7] == stamp;
}

static __always_inline bool hrs_code_was_defined(struct hrs_code_cache *cache, u64 key)
{
	const u64 *set = hrs_code_set(cache, key);

	for (const u64 *at = set; at < set + HRS_CODES_A_SET && *at; at++) {
		if (hrs_is_stamp_of(*at, key))
			return true;
	}
	return false;
}

static __always_inline void hrs_code_remember(struct hrs_code_cache *cache, u64 key, u64 now)
{
	u64 *set = hrs_code_set(cache, key), newer = hrs_code_stamp(key, now);

	for (u64 *at = set; at < set + HRS_CODES_A_SET; at++) {
		u64 older = *at;

		*at = newer;
		if (!older || hrs_is_stamp_of(older, key))
			break;
		newer = older;
	}
}

static inline void hrs_code_forget(struct hrs_code_cache *cache, u64 key, u64 now)
{
	u64 *set = hrs_code_set(cache, key);

	for (u64 *at = set; at < set + HRS_CODES_A_SET; at++) {
		if (*at == hrs_code_stamp(key, now))
			*at = 1; /* since 0 ends a set */
	}
}

#endif
