// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/wait_class.h"

#include <string.h>

/* Further out, a function with such a name may well hold its lock already. */
#define NEAREST_USER_FRAMES 8

static bool takes_lock(const char *function)
{
	static const char *const parts[] = {
		"mutex_lock",
		"mutex_timedlock",
		"mutex_clocklock",
		"lll_lock_wait",
		"futex_lock_pi",
		"rwlock_",
		"rwsem_down",
		"lock_contended",
		"read_contended",
		"write_contended",
		"lock_slow",
		"LockSlow",
		"flock",
		"lockf",
		"setlk",
		"ObjectMonitor::enter",
		"ObjectMonitor::Enter",
		"Lock.lock",
		"Mutex#lock",
		"Mutex#synchronize",
		"ProcSleep",
		"LWLockAcquire",
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strstr(function, parts[i]))
			return true;
	}
	return false;
}

bool trace_awaits_lock(const struct profile *profile, const struct trace *trace, const bool *own)
{
	const struct profile_input *source = &profile->sources.items[trace->source];
	const struct symbols *symbols = &profile->symbols;
	const struct stack *stacks = source->recording->stacks.items;
	size_t user_frames = 0;

	if (trace->awaits_interpreter)
		return true;
	if (trace->state != STATE_LOCK_WAIT && trace->state != STATE_IO_WAIT)
		return false;
	for (u32 at = trace->stack; at; at = stacks[at].caller) {
		struct site_range range = source->sites_of_frame[stacks[at].frame];
		const struct symbol *symbol = symbol_at(symbols, range.first);

		user_frames += symbol->kind != SYMBOL_KERNEL;
		for (u32 i = 0; i < range.count && user_frames <= NEAREST_USER_FRAMES; i++) {
			if (takes_lock(symbol_at(symbols, range.first + i)->name))
				return true;
		}
		/* Queues and events are a library's. A script that blocks in its own code takes a lock. */
		if (symbol->kind == SYMBOL_INTERPRETED)
			return trace->state == STATE_LOCK_WAIT &&
			       own[symbol - symbols->symbols.items];
	}
	return false;
}
