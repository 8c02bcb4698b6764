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

#endif
