/* SPDX-License-Identifier: GPL-2.0 */
/* Let an ftrace callback read a function's arguments, at the least cost that the kernel allows. */
#ifndef _VMPIN_COMPAT_FTRACE_H
#define _VMPIN_COMPAT_FTRACE_H

#include <linux/ftrace.h>

#include "compat/arch.h"
#include "compat/features.h"

#ifndef CONFIG_DYNAMIC_FTRACE
#error "vmpin needs a kernel with CONFIG_DYNAMIC_FTRACE"
#endif

#ifndef HAVE_FTRACE_REGS
#define ftrace_regs		pt_regs
#define VMPIN_FTRACE_FLAGS	(FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_RECURSION_SAFE)
#elif defined(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS)
#define VMPIN_FTRACE_FLAGS	0
#else
#define VMPIN_FTRACE_FLAGS	FTRACE_OPS_FL_SAVE_REGS
#endif

#ifndef HAVE_FTRACE_REGS_ARGUMENT
#define ftrace_regs_get_argument(regs, n)	regs_get_kernel_argument((struct pt_regs *)(regs), n)
#endif

/*
 * On x86 a callback's registers are a pt_regs with at least the arguments and the stack pointer.
 * That is all that a kprobe's handler reads at a function's entry, or a kretprobe needs there.
 *
 * Before 5.11 a kretprobe takes a lock at its entry. Outside a kprobe, another tool's kretprobe could
 * fire under that lock, and would take it again.
 */
#if defined(CONFIG_X86_64) && (defined(CONFIG_KRETPROBE_ON_RETHOOK) || defined(HAVE_TASK_KRETPROBES))
#define VMPIN_FTRACE_SERVES_KPROBES true
#else
#define VMPIN_FTRACE_SERVES_KPROBES false
#endif

/* ftrace_free_filter() is exported only since 6.2, and emptying the filter frees it too. */
static inline void vmpin_ftrace_free_filter(struct ftrace_ops *ops)
{
	ftrace_set_filter(ops, NULL, 0, 1);
}

#endif
