// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * hrsample-scribbled is hrsample with damage to what the readers of tasks see of a live process. Some
 * words are wrong for a few milliseconds at a time, so reading twice does not reveal it.
 *
 * SCRIBBLE=N damages one word in N with garbage. With CUNNING=1 they may also get an address that has
 * been read before, which makes circles and objects in the wrong place. Texts are left alone: nothing
 * can tell that a letter has changed.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "process/memory.h"

#define SPARED_NS (200 * NS_PER_MS) /* a runtime that makes no sense at first sight is refused */
#define EPOCH_NS (8 * NS_PER_MS)
#define REMEMBERED 64
#define E_ACUTE 0xe9 /* as Python keeps it, in a name of suspended.py */

typeof(memory_read_pieces) __real_memory_read_pieces, __wrap_memory_read_pieces;

static u64 addresses[REMEMBERED], nr_addresses;

static bool is_text(u64 word)
{
	for (u64 rest = word; rest; rest >>= 8) {
		if (!isprint((u8)rest) && (u8)rest != E_ACUTE)
			return !(u8)rest && word != rest;
	}
	return word;
}

static u64 damage(u64 word, u64 address, u64 random, bool is_cunning)
{
	const u64 choices[] = {
		0,
		UINT64_MAX,
		random,
		random >> 17,
		random >> 44,
		random >> 60,
		address,
		word + 8,
		word - 8,
		addresses[random % REMEMBERED],
		addresses[random / REMEMBERED % REMEMBERED],
	};

	return choices[hash_u64(random) % (is_cunning ? ARRAY_SIZE(choices) : 6)];
}

void __wrap_memory_read_pieces(struct target_memory *memory, struct memory_piece *pieces,
			       size_t count)
{
	static u64 start_ns, one_in;
	static bool is_cunning;
	u64 now_ns = monotonic_ns();

	__real_memory_read_pieces(memory, pieces, count);
	if (!start_ns) {
		start_ns = now_ns;
		one_in = strtoull(getenv("SCRIBBLE") ?: "0", NULL, 10);
		is_cunning = getenv("CUNNING");
	}
	if (!one_in || now_ns < start_ns + SPARED_NS)
		return;
	for (const struct memory_piece *piece = pieces; piece < pieces + count; piece++) {
		if (!piece->is_read)
			continue;
		addresses[nr_addresses++ % REMEMBERED] = piece->address;
		for (u64 at = -piece->address % 8; at + 8 <= piece->size; at += 8) {
			u64 address = piece->address + at, word = word_in(piece->to, at);
			u64 random = hash_u64(hash_u64(hash_u64(now_ns / EPOCH_NS) + address));

			if (random % one_in || is_text(word))
				continue;
			word = damage(word, address, hash_u64(random), is_cunning);
			memcpy((u8 *)piece->to + at, &word, sizeof(word));
		}
	}
}
