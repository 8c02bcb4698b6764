/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_FAULT_H
#define _VMPIN_PROBE_FAULT_H

#include "compat/arch.h"

/* A fault or an abort that went to a handler. All zeroes is none. */
struct vmpin_fault {
	int signal, code;
	bool self_sent;
	bool returned;			/* the handler has returned */
	unsigned long address;
	u64 time;
	struct vmpin_regs regs;
};

/* Whether the fault's signal is blocked in @task, or its stack for handlers is in use. */
bool vmpin_fault_seems_in_handler(const struct vmpin_fault *fault, struct task_struct *task);
/* Whether anything suggests that @task is in the handler. Only unwinding can tell for sure. */
bool vmpin_fault_may_be_in_handler(const struct vmpin_fault *fault, struct task_struct *task);
/* Whether the current thread is in the handler, as surely as the kernel can tell. */
bool vmpin_fault_is_being_handled(const struct vmpin_fault *fault);
/* Whether the current thread has the registers of the fault. */
bool vmpin_fault_is_current(const struct vmpin_fault *fault);
/* Whether the current thread has come back to the fault's frame, or to one further out. */
bool vmpin_fault_is_behind(const struct vmpin_fault *fault);

#endif
