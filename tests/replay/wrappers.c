// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * hrsample-replay is hrsample with the calls below wrapped by the linker. With REPLAY=FILE it plays
 * that stream in place of opening the module, and with SAVE=FILE it saves what the module gives.
 * ROUNDS=N plays each sample N times, which makes a short stream a long load.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "naming/frames.h"
#include "pipeline/interpreted.h"
#include "pipeline/lookahead.h"
#include "player.h"

#define WRAPS(function) typeof(function) __real_##function, __wrap_##function

WRAPS(source_open);
WRAPS(frames_have_names);
WRAPS(procfs_maps_file_at);
WRAPS(interpreted_merge);
WRAPS(lookahead_stack);

static u64 merges, unwound_ahead;

static void tell_counts(void)
{
	printf("merges %lu\nunwound_ahead %lu\n", merges, unwound_ahead);
}

struct source *__wrap_source_open(enum capture_choice choice, struct error *err)
{
	const char *played = getenv("REPLAY"), *saved = getenv("SAVE");
	struct source *source = played ? player_open(played, err) : __real_source_open(choice, err);

	atexit(tell_counts);
	return source && saved ? saver_open(source, saved) : source;
}

/* A stream's minutes pass in a moment, so naming must take none of its time. */
bool __wrap_frames_have_names(struct frames *frames, u64 mark)
{
	while (!__real_frames_have_names(frames, mark))
		usleep(1000);
	return true;
}

/* A stream's processes are not in /proc, and keep what they have mapped. */
bool __wrap_procfs_maps_file_at(u32 pid, u64 start, u64 end)
{
	return getenv("REPLAY") || __real_procfs_maps_file_at(pid, start, end);
}

/* It counts the stacks for which the merge cache had no answer. */
void __wrap_interpreted_merge(struct interpreted *interpreted, const struct runtime_frames *sample,
			      struct address_space *space, struct mixed_stack *stack)
{
	merges++;
	__real_interpreted_merge(interpreted, sample, space, stack);
}

const struct unwound *__wrap_lookahead_stack(struct lookahead *lookahead, struct copy_unwinder *own,
					     const struct address_space *space)
{
	const struct unwound *stack = __real_lookahead_stack(lookahead, own, space);

	unwound_ahead += !!stack;
	return stack;
}

#ifdef __SANITIZE_THREAD__
/* GCC 12's ThreadSanitizer does not see that this call joins a thread. */
int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
			 const struct timespec *until)
{
	while (pthread_tryjoin_np(thread, result)) {
		if (clock_ns(clock) >= until->tv_sec * NS_PER_SEC + until->tv_nsec)
			return ETIMEDOUT;
		usleep(1000);
	}
	return 0;
}
#endif
