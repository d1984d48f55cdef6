// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/wait_kind.h"

#include <string.h>

#include "pipeline/x86/syscalls.h"

#define NO_VERDICT STATE_RUNNING

static enum state kind_of_function(const char *name)
{
	static const struct {
		const char *part;
		enum state kind;
	} rules[] = {
		{ "mutex_lock", STATE_LOCK_WAIT },  { "rt_mutex", STATE_LOCK_WAIT },
		{ "rwsem_down", STATE_LOCK_WAIT },  { "rwsem_wait", STATE_LOCK_WAIT },
		{ "rwbase_", STATE_LOCK_WAIT },	    { "__down", STATE_LOCK_WAIT },
		{ "futex_", STATE_LOCK_WAIT },	    { "do_nanosleep", STATE_SLEEP },
		{ "do_sigtimedwait", STATE_SLEEP }, { "do_wait", STATE_SLEEP },
		{ "do_sys_poll", STATE_IO_WAIT },   { "do_select", STATE_IO_WAIT },
		{ "ep_poll", STATE_IO_WAIT },	    { "vfs_read", STATE_IO_WAIT },
		{ "vfs_write", STATE_IO_WAIT },	    { "pipe_read", STATE_IO_WAIT },
		{ "pipe_write", STATE_IO_WAIT },    { "_recvmsg", STATE_IO_WAIT },
		{ "_sendmsg", STATE_IO_WAIT },	    { "_accept", STATE_IO_WAIT },
		{ "_connect", STATE_IO_WAIT },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(rules); i++) {
		if (strstr(name, rules[i].part))
			return rules[i].kind;
	}
	return NO_VERDICT;
}

/* The function nearest to the scheduler that says anything. */
static enum state kind_of_stack(struct wait_kinds *kinds, const u64 *frames, u32 depth)
{
	for (u32 i = 0; i < depth; i++) {
		u64 known = map_get(&kinds->by_kernel_address, frames[i]);

		if (!known) {
			known = kind_of_function(frames_kernel_function(kinds->frames, frames[i])) +
				1;
			map_set(&kinds->by_kernel_address, frames[i], known);
		}
		if (known - 1 != NO_VERDICT)
			return known - 1;
	}
	return NO_VERDICT;
}

/* What a kernel function tells of a wait for which the source had only the stack. */
union clue {
	struct {
		s16 syscall;
		u16 flags; /* enum raw_wait_flag */
		bool is_known;
	};
	u64 word;
};

static union clue clue_in(const char *name)
{
	static const char *const stops[] = { "get_signal", "ptrace_stop", "__refrigerator" };
	union clue clue = { .word = 0 };

	clue.is_known = true;
	clue.syscall = (s16)(name ? syscall_of_function(name) : SYSCALL_UNKNOWN);
	if (!name)
		return clue;
	if (!strncmp(name, "io_schedule", strlen("io_schedule")))
		clue.flags |= WAIT_IO;
	if (kind_of_function(name) == STATE_LOCK_WAIT)
		clue.flags |= WAIT_UNINTERRUPTIBLE;
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		clue.flags |= strcmp(name, stops[i]) ? 0 : WAIT_STOPPED;
	return clue;
}

static struct raw_wait read_off_stack(struct wait_kinds *kinds, const struct raw_sample *raw)
{
	struct raw_wait wait = *raw->wait;

	for (u32 i = 0; i < raw->nr_kernel; i++) {
		union clue clue = { .word = map_get(&kinds->clues_by_address, raw->frames[i]) };

		if (!clue.is_known) {
			clue = clue_in(frames_kernel_function(kinds->frames, raw->frames[i]));
			map_set(&kinds->clues_by_address, raw->frames[i], clue.word);
		}
		wait.flags |= clue.flags;
		if (clue.syscall != SYSCALL_UNKNOWN)
			wait.call.number = clue.syscall;
	}
	return wait;
}

static enum state kind_of(struct wait_kinds *kinds, const struct raw_sample *raw,
			  const struct raw_wait *wait)
{
	enum state by_stack, by_syscall;

	if (wait->flags & WAIT_STOPPED)
		return STATE_STOPPED;
	if (wait->flags & WAIT_RT_LOCK)
		return STATE_LOCK_WAIT;
	if (wait->flags & WAIT_IO)
		return STATE_IO_WAIT;
	by_syscall = syscall_wait_kind(&wait->call);
	/* Only an uninterruptible wait is likely to be for one of the kernel's own locks. */
	if (by_syscall != NO_VERDICT && !(wait->flags & WAIT_UNINTERRUPTIBLE))
		return by_syscall;
	by_stack = kind_of_stack(kinds, raw->frames, raw->nr_kernel);
	if (by_stack == STATE_LOCK_WAIT || (by_stack != NO_VERDICT && by_syscall == NO_VERDICT))
		return by_stack;
	if (by_syscall != NO_VERDICT)
		return by_syscall;
	if (wait->flags & WAIT_UNINTERRUPTIBLE && !(wait->flags & WAIT_IDLE))
		return STATE_IO_WAIT;
	/* It may as well be uninterruptible. */
	return wait->call.number == SYSCALL_UNKNOWN && raw->user_stack != RAW_USER_NONE ?
		       STATE_WAIT :
		       STATE_SLEEP;
}

enum state wait_kind(struct wait_kinds *kinds, const struct raw_sample *raw, s32 *syscall)
{
	struct raw_wait inferred;

	*syscall = raw->wait->call.number;
	if (likely(*syscall != SYSCALL_UNKNOWN))
		return kind_of(kinds, raw, raw->wait);
	inferred = read_off_stack(kinds, raw);
	*syscall = inferred.call.number;
	return kind_of(kinds, raw, &inferred);
}
