/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers and numbers of the core kernel that RHEL 8 lacks, or has in an older shape. */
#ifndef _VMPIN_COMPAT_BACKPORT_H
#define _VMPIN_COMPAT_BACKPORT_H

#include <linux/mman.h>
#include <linux/pid.h>
#include <linux/proc_fs.h>
#include <linux/ptrace.h>
#include <linux/uaccess.h>
#include <linux/unistd.h>
#include <asm/syscall.h>

#include "compat/features.h"

#ifndef HAVE_COPY_NOFAULT
#define copy_from_user_nofault(to, from, size)	probe_user_read(to, from, size)
#define get_kernel_nofault(value, from)		probe_kernel_read(&(value), from, sizeof(value))
#endif

#ifndef HAVE_PID_HAS_TASK
#define pid_has_task(pid, type)	(!!pid_task(pid, type))
#endif

#ifndef HAVE_START_BOOTTIME
#define start_boottime real_start_time
#endif

#ifndef HAVE_PROC_PID_NS_OF_SB
#define proc_pid_ns(sb)	proc_pid_ns(d_inode((sb)->s_root))
#endif

#ifndef HAVE_ALL_SYSCALL_ARGUMENTS
#define syscall_get_arguments(task, regs, args)	syscall_get_arguments(task, regs, 0, 6, args)
#endif

/* A filter can refuse a call that the kernel lacks. These calls have one number on every CPU. */
#ifndef __NR_clone3
#define __NR_clone3		435
#endif
#ifdef __NR_pidfd_getfd
#define VMPIN_HAS_PIDFD_GETFD	true
#else
#define VMPIN_HAS_PIDFD_GETFD	false
#define __NR_pidfd_getfd	438
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP	0
#endif
#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME		0
#endif
#ifndef CLONE_INTO_CGROUP
#define CLONE_INTO_CGROUP	0
#endif

#endif
