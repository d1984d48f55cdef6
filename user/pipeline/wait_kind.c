// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/wait_kind.h"

#include <string.h>
#include <sys/syscall.h>

#define NO_VERDICT STATE_RUNNING
/* Newer than the headers that we build with. */
#define SYSCALL_FUTEX_WAIT 455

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

static enum state kind_of_syscall(const struct hrs_wait *wait)
{
	switch (wait->syscall) {
	case SYS_futex:
	case SYS_futex_waitv:
	case SYSCALL_FUTEX_WAIT:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_semop:
	case SYS_semtimedop:
		return STATE_LOCK_WAIT;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_vfork:
	case SYS_clone:
	case SYS_clone3:
		return STATE_SLEEP;
	/* Without descriptors, these are a way to sleep. */
	case SYS_select:
	case SYS_pselect6:
		return (u32)wait->arguments[0] ? STATE_IO_WAIT : STATE_SLEEP;
	case SYS_poll:
	case SYS_ppoll:
		return (u32)wait->arguments[1] ? STATE_IO_WAIT : STATE_SLEEP;
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
	case SYS_io_getevents:
	case SYS_io_pgetevents:
	case SYS_io_uring_enter:
	case SYS_sendfile:
	case SYS_splice:
	case SYS_tee:
	case SYS_vmsplice:
	case SYS_copy_file_range:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_msync:
	case SYS_sync:
	case SYS_syncfs:
	case SYS_sync_file_range:
	case SYS_open:
	case SYS_openat:
	case SYS_openat2:
	case SYS_close:
	case SYS_stat:
	case SYS_lstat:
	case SYS_fstat:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_getdents64:
	case SYS_ioctl:
	case SYS_msgrcv:
	case SYS_msgsnd:
	case SYS_mq_timedreceive:
	case SYS_mq_timedsend:
		return STATE_IO_WAIT;
	default:
		return NO_VERDICT;
	}
}

enum state wait_kind(struct wait_kinds *kinds, const struct hrs_wait *wait,
		     const u64 *kernel_frames)
{
	enum state by_stack, by_syscall;

	if (wait->flags & HRS_WAIT_STOPPED)
		return STATE_STOPPED;
	if (wait->flags & HRS_WAIT_RT_LOCK)
		return STATE_LOCK_WAIT;
	if (wait->flags & HRS_WAIT_IO)
		return STATE_IO_WAIT;
	by_syscall = kind_of_syscall(wait);
	/* Only an uninterruptible wait is likely to be for one of the kernel's own locks. */
	if (by_syscall != NO_VERDICT && !(wait->flags & HRS_WAIT_UNINTERRUPTIBLE))
		return by_syscall;
	by_stack = kind_of_stack(kinds, kernel_frames, wait->sample.nr_kernel);
	if (by_stack == STATE_LOCK_WAIT || (by_stack != NO_VERDICT && by_syscall == NO_VERDICT))
		return by_stack;
	if (by_syscall != NO_VERDICT)
		return by_syscall;
	if (wait->flags & HRS_WAIT_UNINTERRUPTIBLE && !(wait->flags & HRS_WAIT_IDLE))
		return STATE_IO_WAIT;
	return STATE_SLEEP;
}
