/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Which descriptor a system call waits on. The module and the tool both compile this. */
#ifndef HRSAMPLER_X86_SYSCALLS_H
#define HRSAMPLER_X86_SYSCALLS_H

#include <asm/unistd.h>
#include <linux/types.h>

enum hrs_descriptor_place {
	HRS_NO_DESCRIPTOR,
	HRS_DESCRIPTOR_IN_ARGUMENT, /* the first */
	HRS_DESCRIPTOR_IN_MEMORY, /* where the first argument points */
};

static inline enum hrs_descriptor_place hrs_descriptor_place(__s32 syscall, __u64 second_argument)
{
	switch (syscall) {
	case __NR_read:
	case __NR_write:
	case __NR_ioctl:
	case __NR_pread64:
	case __NR_pwrite64:
	case __NR_readv:
	case __NR_writev:
	case __NR_sendfile:
	case __NR_connect:
	case __NR_accept:
	case __NR_sendto:
	case __NR_recvfrom:
	case __NR_sendmsg:
	case __NR_recvmsg:
	case __NR_fcntl:
	case __NR_flock:
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_ftruncate:
	case __NR_getdents64:
	case __NR_sync_file_range:
	case __NR_fallocate:
	case __NR_accept4:
	case __NR_preadv:
	case __NR_pwritev:
	case __NR_recvmmsg:
	case __NR_sendmmsg:
	case __NR_preadv2:
	case __NR_pwritev2:
		return HRS_DESCRIPTOR_IN_ARGUMENT;
	/* This is how libraries put a time limit on one socket. */
	case __NR_poll:
	case __NR_ppoll:
		return (__u32)second_argument == 1 ? HRS_DESCRIPTOR_IN_MEMORY : HRS_NO_DESCRIPTOR;
	default:
		return HRS_NO_DESCRIPTOR;
	}
}

#endif
