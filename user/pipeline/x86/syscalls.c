// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/x86/syscalls.h"

#include <sys/syscall.h>

/* Newer than the oldest headers that we build with. */
#define SYSCALL_OPENAT2 437
#define SYSCALL_EPOLL_PWAIT2 441
#define SYSCALL_FUTEX_WAITV 449
#define SYSCALL_FUTEX_WAIT 455

enum state syscall_wait_kind(const struct raw_wait *wait)
{
	switch (wait->syscall) {
	case SYS_futex:
	case SYSCALL_FUTEX_WAITV:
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
	case SYSCALL_EPOLL_PWAIT2:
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
	case SYSCALL_OPENAT2:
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
		return STATE_RUNNING;
	}
}
