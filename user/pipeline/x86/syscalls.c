// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/x86/syscalls.h"

#include <sys/syscall.h>

/* Newer than the oldest headers that we build with. */
#define SYSCALL_OPENAT2 437
#define SYSCALL_EPOLL_PWAIT2 441
#define SYSCALL_FUTEX_WAITV 449
#define SYSCALL_FUTEX_WAIT 455

/* clang-format off */
#define FOR_EACH_LOCK(X) \
	X(futex) X(flock) X(fcntl) X(semop) \
	X(semtimedop)
#define FOR_EACH_SLEEP(X) \
	X(nanosleep) X(clock_nanosleep) X(pause) X(rt_sigsuspend) X(rt_sigtimedwait) \
	X(wait4) X(waitid) X(vfork) X(clone) X(clone3)
#define FOR_EACH_IO(X) \
	X(read) X(readv) X(pread64) X(preadv) X(preadv2) \
	X(write) X(writev) X(pwrite64) X(pwritev) X(pwritev2) \
	X(recvfrom) X(recvmsg) X(recvmmsg) X(sendto) X(sendmsg) \
	X(sendmmsg) X(accept) X(accept4) X(connect) X(epoll_wait) \
	X(epoll_pwait) X(io_getevents) X(io_pgetevents) X(io_uring_enter) \
	X(sendfile) X(splice) X(tee) X(vmsplice) X(copy_file_range) \
	X(fsync) X(fdatasync) X(msync) X(sync) X(syncfs) \
	X(sync_file_range) X(open) X(openat) X(close) \
	X(stat) X(lstat) X(fstat) X(newfstatat) X(statx) \
	X(getdents64) X(ioctl) X(msgrcv) X(msgsnd) X(mq_timedreceive) \
	X(mq_timedsend)
#define FOR_EACH_POLL(X) X(select) X(pselect6) X(poll) X(ppoll)
/* clang-format on */

#define CASE(name) case SYS_##name:
#define ENTRY(name) { #name, SYS_##name },

enum state syscall_wait_kind(const struct system_call *call)
{
	/* clang-format off */
	switch (call->number) {
	FOR_EACH_LOCK(CASE)
	case SYSCALL_FUTEX_WAITV:
	case SYSCALL_FUTEX_WAIT:
		return STATE_LOCK_WAIT;
	FOR_EACH_SLEEP(CASE)
		return STATE_SLEEP;
	/* Without descriptors, these are a way to sleep. */
	case SYS_select:
	case SYS_pselect6:
		return (u32)call->arguments[0] ? STATE_IO_WAIT : STATE_SLEEP;
	case SYS_poll:
	case SYS_ppoll:
		return (u32)call->arguments[1] ? STATE_IO_WAIT : STATE_SLEEP;
	FOR_EACH_IO(CASE)
	case SYSCALL_EPOLL_PWAIT2:
	case SYSCALL_OPENAT2:
		return STATE_IO_WAIT;
	default:
		return STATE_RUNNING;
	}
	/* clang-format on */
}

/* A call's own function often ends in a jump, so those that do its work count too. */
s32 syscall_of_function(const char *function)
{
	static const char *const prefixes[] = { "__x64_sys_", "__do_sys_", "__se_sys_", "__sys_",
						"ksys_",      "do_sys_",   "core_sys_", "do_",
						"vfs_",	      "kernel_" };
	static const struct {
		const char *name;
		s32 number;
	} calls[] = { FOR_EACH_LOCK(ENTRY) FOR_EACH_SLEEP(ENTRY) FOR_EACH_IO(ENTRY)
			      FOR_EACH_POLL(ENTRY) };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		for (size_t j = 0; j < ARRAY_SIZE(calls) && !strncmp(function, prefixes[i], length);
		     j++) {
			if (!strcmp(function + length, calls[j].name))
				return calls[j].number;
		}
	}
	return SYSCALL_UNKNOWN;
}

enum call_kind syscall_call_kind(const struct system_call *call)
{
	switch (call->number) {
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
		return CALL_SLEEP;
	case SYS_select:
	case SYS_pselect6:
	case SYS_poll:
	case SYS_ppoll:
		return syscall_wait_kind(call) == STATE_SLEEP && syscall_is_timed(call) ?
			       CALL_SLEEP :
			       CALL_POLL;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYSCALL_EPOLL_PWAIT2:
		return CALL_POLL;
	case SYS_futex:
		return CALL_LOCK;
	default:
		return CALL_OTHER;
	}
}

bool syscall_is_timed(const struct system_call *call)
{
	switch (call->number) {
	case SYS_poll:
		return (s32)call->arguments[2] >= 0;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (s32)call->arguments[3] >= 0;
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return call->arguments[2];
	case SYS_futex:
	case SYS_semtimedop:
	case SYSCALL_EPOLL_PWAIT2:
		return call->arguments[3];
	case SYS_select:
	case SYS_pselect6:
		return call->arguments[4];
	default:
		return false;
	}
}
