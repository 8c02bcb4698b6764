/* SPDX-License-Identifier: GPL-2.0 */
/* Probed functions and tracepoints whose shape differs between kernels. */
#ifndef _VMPIN_COMPAT_PROBED_H
#define _VMPIN_COMPAT_PROBED_H

#include <linux/err.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "compat/arch.h"
#include "compat/features.h"

#ifdef HAVE_EXIT_GROUP_DEAD
#define VMPIN_PROCESS_EXIT_ARGS	struct task_struct *task, bool group_dead
#else
#define VMPIN_PROCESS_EXIT_ARGS	struct task_struct *task
#endif

#ifdef HAVE_KERNEL_CLONE
#define VMPIN_CLONE_ENTRY	"kernel_clone"
#define vmpin_clone_flags(regs) \
	(((const struct kernel_clone_args *)regs_get_kernel_argument(regs, 0))->flags)
#else
#define VMPIN_CLONE_ENTRY	"_do_fork"
#define vmpin_clone_flags(regs)	regs_get_kernel_argument(regs, 0)
#endif

/* The position of the mm among the arguments of pin_user_pages_remote(). */
#ifdef HAVE_REMOTE_PIN_TASK
#define VMPIN_REMOTE_PIN_MM	1
#else
#define VMPIN_REMOTE_PIN_MM	0
#endif

#ifdef HAVE_SECCOMP_PERMIT
#define VMPIN_SECCOMP_ENTRY		"__seccomp_permit_syscall"
#define vmpin_seccomp_refused(regs)	(!(u8)vmpin_arch_result(regs))
#else
#define VMPIN_SECCOMP_ENTRY		"__secure_computing"
#define vmpin_seccomp_refused(regs)	((int)vmpin_arch_result(regs) != 0)
#endif

/*
 * Get an io_uring buffer's key from the result and third argument of io_sqe_buffer_register(), or
 * from the second argument of the release function. The key may be an ERR_PTR.
 */
#ifdef HAVE_IO_RSRC_NODES
#define VMPIN_IO_URING_RELEASE "io_free_rsrc_node"

static inline void *vmpin_io_uring_released(unsigned long node)
{
	return (void *)node;
}

static inline void *vmpin_io_uring_registered(unsigned long result, unsigned long unused)
{
	return (void *)result;
}
#else
#define VMPIN_IO_URING_RELEASE "io_buffer_unmap"

static inline void *vmpin_io_uring_released(unsigned long slot)
{
	void *key;

	return copy_from_kernel_nofault(&key, (void *)slot, sizeof(key)) ? NULL : key;
}

static inline void *vmpin_io_uring_registered(unsigned long result, unsigned long slot)
{
	return (int)result ? ERR_PTR((int)result) : vmpin_io_uring_released(slot);
}
#endif

#endif
