/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What a sleeping system call waits on. The module and the program's ptrace source both use this. */
#ifndef _UAPI_VMPIN_CALL_H
#define _UAPI_VMPIN_CALL_H

#include <linux/futex.h>
#include <linux/unistd.h>

#include "vmpin.h"

/* The members are those of enum vmpin_thread_attr. */
struct vmpin_call_wait {
	__u64 futex;
	__u32 flags;			/* enum vmpin_thread_flags */
	__s32 fd;			/* negative if there is none */
	__s32 child;
};

static inline struct vmpin_call_wait vmpin_call_wait_of(long number, const unsigned long *arguments)
{
	struct vmpin_call_wait wait = { .fd = -1 };

	switch (number) {
	case __NR_futex:
		wait.futex = arguments[0];
		wait.flags = VMPIN_THREAD_ON_FUTEX | (arguments[3] ? VMPIN_THREAD_TIMED : 0) |
			     (arguments[1] & FUTEX_PRIVATE_FLAG ? VMPIN_THREAD_PRIVATE : 0);
		break;
	case __NR_wait4:
		wait.child = (__s32)arguments[0] > 0 ? (__s32)arguments[0] : 0;
		break;
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_fcntl:
	case __NR_flock:
	case __NR_fsync:
	case __NR_ioctl:
		wait.fd = (__s32)arguments[0];
		break;
	}
	return wait;
}

#endif
