/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_SYSCTL_H
#define _VMPIN_MM_SYSCTL_H

#include <linux/compiler.h>
#include <linux/kernel.h>

extern const int *vmpin_sysctl_map_limit, *vmpin_sysctl_yama_scope;

/* Return the present vm.max_map_count, or INT_MAX if the variable could not be found. */
static inline int vmpin_sysctl_max_map_count(void)
{
	return READ_ONCE(*vmpin_sysctl_map_limit);
}

/* Return the present kernel.yama.ptrace_scope: 0 without Yama, INT_MAX if it could not be found. */
static inline int vmpin_sysctl_ptrace_scope(void)
{
	return READ_ONCE(*vmpin_sysctl_yama_scope);
}

void vmpin_sysctl_init(void);

#endif
