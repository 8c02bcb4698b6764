/* SPDX-License-Identifier: GPL-2.0 */
/* This header hides every difference between CPU architectures. */
#ifndef _VMPIN_COMPAT_ARCH_H
#define _VMPIN_COMPAT_ARCH_H

#include <linux/compat.h>
#include <linux/elf-em.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>

#include "compat/backport.h"

#if defined(CONFIG_X86_64)
#define VMPIN_ARCH_REGS 17
#else
#define VMPIN_ARCH_REGS 33
#endif

/* User registers, numbered as in DWARF. Sites are compared as bytes, so there is no padding. */
struct vmpin_regs {
	u32 machine;
	u32 word_size;
	u64 ip, sp;
	u64 gpr[VMPIN_ARCH_REGS];
};

#if defined(CONFIG_X86_64)

#define VMPIN_SYSCALL(name)		"__x64_sys_" #name
#define VMPIN_COMPAT_SYSCALL(name)	"__ia32_sys_" #name
#ifndef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
static __always_inline unsigned long regs_get_kernel_argument(struct pt_regs *r, unsigned int n)
{
	const unsigned long arguments[] = { r->di, r->si, r->dx, r->cx, r->r8, r->r9 };

	return arguments[n];
}
#endif

/* The kernel calls this function when its access to user memory has faulted for good. */
#ifdef HAVE_FIXUP_ADDRESS
#define VMPIN_EFAULT_SYMBOL		"fixup_exception"
#define vmpin_arch_efault_address(regs)	regs_get_kernel_argument(regs, 3)
#else
#define VMPIN_EFAULT_SYMBOL		"no_context"
#define vmpin_arch_efault_address(regs)	regs_get_kernel_argument(regs, 2)
#endif

/* Return the address that a function will return to, given the registers at its entry. */
static inline unsigned long vmpin_arch_caller(struct pt_regs *regs)
{
	return *(unsigned long *)kernel_stack_pointer(regs);
}

static inline void vmpin_arch_regs(struct vmpin_regs *to, struct task_struct *task)
{
	struct pt_regs *r = task_pt_regs(task);

	if (user_64bit_mode(r))
		*to = (struct vmpin_regs){ EM_X86_64, 8, r->ip, r->sp, {
			r->ax, r->dx, r->cx, r->bx, r->si, r->di, r->bp, r->sp, r->r8, r->r9,
			r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->ip } };
	else
		*to = (struct vmpin_regs){ EM_386, 4, (u32)r->ip, (u32)r->sp, {
			(u32)r->ax, (u32)r->cx, (u32)r->dx, (u32)r->bx, (u32)r->sp, (u32)r->bp,
			(u32)r->si, (u32)r->di, (u32)r->ip } };
}

#elif defined(CONFIG_ARM64)

#define VMPIN_SYSCALL(name)		"__arm64_sys_" #name
#define VMPIN_EFAULT_SYMBOL		"__do_kernel_fault"

static inline unsigned long vmpin_arch_efault_address(struct pt_regs *regs)
{
	return untagged_addr(regs_get_kernel_argument(regs, 0));
}

static inline unsigned long vmpin_arch_caller(struct pt_regs *regs)
{
	return procedure_link_pointer(regs);
}

/* Before a signal, arm64 forgets the call's number, and rewinds the pc if the call may restart. */
static inline int vmpin_arch_ended_call(bool even_if_done)
{
	const struct pt_regs *r = current_pt_regs();
	bool returned = even_if_done || r->regs[0] == -EINTR;
	const u32 svc = 0xd4000001;
	u32 instruction;

	if ((!returned && r->regs[0] != r->orig_x0) ||
	    copy_from_user_nofault(&instruction, (void __user *)r->pc - (returned ? sizeof(svc) : 0),
				   sizeof(svc)))
		return -1;
	return instruction == svc ? r->regs[8] : -1;
}

static inline void vmpin_arch_regs(struct vmpin_regs *to, struct task_struct *task)
{
	struct pt_regs *r = task_pt_regs(task);

	*to = (struct vmpin_regs){ EM_AARCH64, 8, r->pc, user_stack_pointer(r) };
	if (compat_user_mode(r)) {
		to->machine = EM_ARM;
		to->word_size = 4;
		return;
	}
	memcpy(to->gpr, r->regs, sizeof(r->regs));
	to->gpr[31] = r->sp;
}

/*
 * Strip the signature that a return address may have between the address and bit 55. Keep the top
 * byte, or every number on the stack would pass for an address and crowd out the real ones.
 */
#define vmpin_arch_strip(word)	((word) & ~(BIT_ULL(55) - TASK_SIZE_64))

#elif defined(CONFIG_PPC64)

#define VMPIN_SYSCALL(name)		"sys_" #name

/* No probe may go where bad_page_fault() is inlined. It passes the faulting pc to this function. */
#define VMPIN_EFAULT_SYMBOL		"search_exception_tables"
#define VMPIN_FAULT_FRAMES		4
#define VMPIN_DATA_STORAGE_TRAP		0x300

#ifndef STACK_INT_FRAME_REGS
#define STACK_INT_FRAME_REGS		STACK_FRAME_OVERHEAD
#endif

/* Find the fault's address in the interrupt's stack frame, a few frames up, or return 0. */
static inline unsigned long vmpin_arch_efault_address(struct pt_regs *regs)
{
	unsigned long frame = regs->gpr[1];
	int i;

	for (i = 0; i < VMPIN_FAULT_FRAMES; i++) {
		struct pt_regs *fault = (void *)frame + STACK_INT_FRAME_REGS;

		if (!object_is_on_stack((void *)frame) || !object_is_on_stack(fault + 1))
			break;
		if (fault->nip == regs->gpr[3] && TRAP(fault) == VMPIN_DATA_STORAGE_TRAP)
			return fault->dar;
		frame = *(unsigned long *)frame;
	}
	return 0;
}

static inline unsigned long vmpin_arch_caller(struct pt_regs *regs)
{
	return regs->link;
}

static inline void vmpin_arch_regs(struct vmpin_regs *to, struct task_struct *task)
{
	bool narrow = test_tsk_thread_flag(task, TIF_32BIT);
	struct pt_regs *r = task_pt_regs(task);

	*to = (struct vmpin_regs){ narrow ? EM_PPC : EM_PPC64, narrow ? 4 : 8, r->nip, r->gpr[1] };
	memcpy(to->gpr, r->gpr, sizeof(r->gpr));
	to->gpr[32] = r->link;
}

#ifndef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
#define regs_get_kernel_argument(regs, n)	((regs)->gpr[3 + (n)])
#endif

/* regs_return_value() negates by a flag that only system calls set, so read the register. */
#define vmpin_arch_result(regs)	((regs)->gpr[3])

/* pte_lockptr() needs an unexported function. A PTE table keeps its lock as a PMD table does. */
#define vmpin_arch_pte_lockptr(mm, pmdp)	pmd_lockptr(mm, (pmd_t *)pmd_page_vaddr(*(pmdp)))

/* pud_pfn() does not build on ppc64 kernels that lack transparent pages of PUD size. */
#define vmpin_arch_pud_pfn(pud)	pte_pfn(pud_pte(pud))

#else
#error "vmpin supports x86-64, arm64 and ppc64"
#endif

#ifndef vmpin_arch_result
#define vmpin_arch_result(regs)	regs_return_value(regs)
#endif
#ifndef vmpin_arch_strip
#define vmpin_arch_strip(word)	(word)
#endif
#ifndef vmpin_arch_pte_lockptr
#define vmpin_arch_pte_lockptr(mm, pmdp)	pte_lockptr(mm, pmdp)
#endif
#ifndef vmpin_arch_pud_pfn
#define vmpin_arch_pud_pfn(pud)	pud_pfn(pud)
#endif

struct vmpin_syscall {
	unsigned long arg[6];
};

static inline void vmpin_arch_syscall(struct vmpin_syscall *call)
{
	int i;

	syscall_get_arguments(current, current_pt_regs(), call->arg);
	if (in_compat_syscall())
		for (i = 0; i < ARRAY_SIZE(call->arg); i++)
			call->arg[i] = (u32)call->arg[i];
}

/* Return one argument of the current system call, cheaply enough for a hot path. */
static __always_inline unsigned long vmpin_arch_syscall_arg(int n)
{
	unsigned long arg[6];

	syscall_get_arguments(current, current_pt_regs(), arg);
	return arg[n];
}

/* The result is negative outside a system call. */
static inline int vmpin_arch_syscall_nr(void)
{
	return syscall_get_nr(current, current_pt_regs());
}

#ifndef CONFIG_ARM64
/* Return the call that the current signal interrupted, or -1. With @even_if_done, it may have returned. */
static inline int vmpin_arch_ended_call(bool even_if_done)
{
	long err = syscall_get_error(current, current_pt_regs());

	if (even_if_done || err == -EINTR || (err <= -ERESTARTSYS && err >= -ERESTART_RESTARTBLOCK))
		return vmpin_arch_syscall_nr();
	return -1;
}
#endif

/* The length that perf wants for a breakpoint on an instruction. */
#define VMPIN_ARCH_BREAKPOINT_LEN (IS_ENABLED(CONFIG_X86) ? sizeof(long) : 4)

#endif
