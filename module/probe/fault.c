// SPDX-License-Identifier: GPL-2.0
/* Tell whether a thread is still in the handler of a fault, or has left, perhaps by longjmp(). */
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "mm/memory.h"
#include "probe/fault.h"

/* The registers of the widest vector units make a signal frame nearly this large. */
#define MAX_SIGNAL_FRAME	SZ_16K
/* A sent signal may interrupt a system call, and the kernel then rewinds the pc this far. */
#define RESTART_BYTES		4

static unsigned long stack_pointer_of(struct task_struct *task)
{
	return user_stack_pointer(task_pt_regs(task));
}

static bool is_on_signal_stack(struct task_struct *task, unsigned long sp)
{
	return sp - task->sas_ss_sp < task->sas_ss_size;
}

bool vmpin_fault_seems_in_handler(const struct vmpin_fault *fault, struct task_struct *task)
{
	return sigismember(&task->blocked, fault->signal) ||
	       is_on_signal_stack(task, stack_pointer_of(task));
}

/* The only sign of a handler with SA_NODEFER is a stack pointer below that of the fault. */
bool vmpin_fault_may_be_in_handler(const struct vmpin_fault *fault, struct task_struct *task)
{
	return fault->signal && !fault->returned &&
	       (vmpin_fault_seems_in_handler(fault, task) || stack_pointer_of(task) < fault->regs.sp);
}

/* The signal frame lies right below the fault's stack pointer, and holds the fault's registers. */
static bool has_signal_frame(const struct vmpin_fault *fault)
{
	unsigned long size = fault->regs.word_size, top = ALIGN_DOWN(fault->regs.sp, size);
	unsigned long bottom = max(stack_pointer_of(current), top - min(top, 1UL * MAX_SIGNAL_FRAME));
	struct vmpin_memory memory = { current->mm };
	bool has_ip = false, has_sp = false;
	u64 word = 0;

	for (; top >= bottom + size && top > size && !(has_ip && has_sp); top -= size)
		if (vmpin_memory_read(&memory, top - size, &word, size)) {
			has_ip |= word == fault->regs.ip;
			has_sp |= word == fault->regs.sp;
		}
	vmpin_memory_end(&memory);
	return has_ip && has_sp;
}

bool vmpin_fault_is_being_handled(const struct vmpin_fault *fault)
{
	if (!vmpin_fault_may_be_in_handler(fault, current))
		return false;
	return (is_on_signal_stack(current, stack_pointer_of(current)) &&
		!is_on_signal_stack(current, fault->regs.sp)) || has_signal_frame(fault);
}

/* A signal that a handler raises while it is blocked arrives as the handler returns. */
bool vmpin_fault_is_current(const struct vmpin_fault *fault)
{
	long slack = fault->code <= SI_USER ? RESTART_BYTES : 0;
	struct pt_regs *regs = current_pt_regs();

	return fault->signal && user_stack_pointer(regs) == fault->regs.sp &&
	       abs((long)(instruction_pointer(regs) - fault->regs.ip)) <= slack;
}

bool vmpin_fault_is_behind(const struct vmpin_fault *fault)
{
	unsigned long sp = stack_pointer_of(current);

	return sp >= fault->regs.sp &&
	       is_on_signal_stack(current, sp) == is_on_signal_stack(current, fault->regs.sp);
}
