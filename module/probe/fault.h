/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_FAULT_H
#define _VMPIN_PROBE_FAULT_H

#include "compat/arch.h"

/* A fault or an abort that went to a signal handler. All zeroes means no fault. */
struct vmpin_fault {
	int signal, code;
	bool self_sent;
	bool returned;			/* the handler has returned */
	unsigned long address;
	u64 time;
	struct vmpin_regs regs;
};

/* Tell whether @task has the fault's signal blocked, or runs on its signal stack. */
bool vmpin_fault_seems_in_handler(const struct vmpin_fault *fault, struct task_struct *task);
/* Tell whether anything suggests that @task is in the handler. Only unwinding can be sure. */
bool vmpin_fault_may_be_in_handler(const struct vmpin_fault *fault, struct task_struct *task);
/* Tell whether the current thread is in the handler, as surely as the kernel can know. */
bool vmpin_fault_is_being_handled(const struct vmpin_fault *fault);
/* Tell whether the current thread has the registers of the fault. */
bool vmpin_fault_is_current(const struct vmpin_fault *fault);
/* Tell whether the current thread is back in the fault's stack frame, or in an outer frame. */
bool vmpin_fault_is_behind(const struct vmpin_fault *fault);

#endif
