/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_SYSCTL_H
#define _VMPIN_MM_SYSCTL_H

#include <linux/compiler.h>
#include <linux/kernel.h>

extern const int *vmpin_sysctl_map_limit, *vmpin_sysctl_yama_scope;

/* vm.max_map_count as it is now, or INT_MAX if it could not be found. */
static inline int vmpin_sysctl_max_map_count(void)
{
	return READ_ONCE(*vmpin_sysctl_map_limit);
}

/* kernel.yama.ptrace_scope, likewise. */
static inline int vmpin_sysctl_ptrace_scope(void)
{
	return READ_ONCE(*vmpin_sysctl_yama_scope);
}

void vmpin_sysctl_init(void);

#endif
