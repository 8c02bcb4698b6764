/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_VERB_H
#define _VMPIN_PROBE_VERB_H

#include <linux/compat.h>
#include <linux/uaccess.h>

#include "compat/arch.h"
#include "uapi/vmpin.h"

/* Copy *@to from the user address @from, without sleeping. Return whether that worked. */
#define vmpin_fetch(to, from) (!copy_from_user_nofault(to, u64_to_user_ptr((u64)(from)), sizeof(*(to))))

/* A driver's write can also be reached through writev() or io_uring, whose registers mean other things. */
static inline bool vmpin_verb_comes_by(int syscall)
{
	return current->mm && !in_compat_syscall() && vmpin_arch_syscall_nr() == syscall;
}

/* The header of an ioctl to a uverbs device, and its first attributes by their ids. */
struct vmpin_method {
	u16 object, number;
	u16 present;			/* a bit for each attribute */
	u64 attributes[9];
};

bool vmpin_method_read(struct vmpin_method *method, u64 address);

/*
 * Describe the command that the current task's write or ioctl gives to a uverbs device. Return false
 * for a registration, which is recorded elsewhere, and if the command cannot be read.
 */
bool vmpin_verb_read(struct vmpin_verb *verb);

#endif
