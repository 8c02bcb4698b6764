// SPDX-License-Identifier: GPL-2.0
/* A seccomp filter refuses a call before its body runs, so the other hooks see nothing. */
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "compat/arch.h"
#include "compat/probed.h"
#include "probe/features.h"
#include "probe/hook/denial.h"
#include "probe/hook/fork.h"

static enum vmpin_call watched_call(int nr)
{
	switch (nr) {
	case __NR_ptrace:
		return VMPIN_CALL_PTRACE;
	case __NR_process_vm_readv:
		return VMPIN_CALL_VM_READV;
	case __NR_process_vm_writev:
		return VMPIN_CALL_VM_WRITEV;
	case __NR_pidfd_getfd:
		return VMPIN_CALL_PIDFD_GETFD;
#ifdef __NR_fork
	case __NR_fork:
	case __NR_vfork:
#endif
	case __NR_clone:
	case __NR_clone3:
		return VMPIN_CALL_FORK;
	}
	return VMPIN_CALL_NONE;
}

/* On some CPUs the result takes the place of an argument or of the call's number. */
struct filtered_call {
	struct vmpin_syscall args;
	int nr;
};

static u64 clone_flags_of(const struct filtered_call *call)
{
	/* The flags are the first member of clone3's argument. */
	const u64 __user *first = (const u64 __user *)call->args.arg[0];
	u64 flags;

	switch (call->nr) {
#ifdef __NR_vfork
	case __NR_vfork:
		return CLONE_VFORK | CLONE_VM;
#endif
	case __NR_clone:
		return lower_32_bits(call->args.arg[0]);
	case __NR_clone3:
		return copy_from_user_nofault(&flags, first, sizeof(flags)) ? 0 : flags;
	}
	return 0;
}

static bool is_watched_number(int nr)
{
	return watched_call(nr) != VMPIN_CALL_NONE;
}

static bool is_watched(struct pt_regs *regs)
{
	return is_watched_number(vmpin_arch_syscall_nr()) && !in_compat_syscall();
}

static int on_filter_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct filtered_call *call = (struct filtered_call *)instance->data;

	call->nr = vmpin_arch_syscall_nr();
	vmpin_arch_syscall(&call->args);
	return 0;
}

static int on_filter_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct filtered_call *call = (struct filtered_call *)instance->data;
	const unsigned long *arg = call->args.arg;
	struct vmpin_denial denial = {
		.call = watched_call(call->nr),
		.err = syscall_get_error(current, current_pt_regs()),
		.facts = VMPIN_FACT_SECCOMP_REFUSED,
	};

	/* A filter that kills or traps leaves no errno, and is seen as a SIGSYS. */
	if (!vmpin_seccomp_refused(regs) || !denial.err)
		return 0;

	switch (denial.call) {
	case VMPIN_CALL_FORK:
		/* Container runtimes answer clone3 with ENOSYS, and libc then uses clone. */
		if (call->nr != __NR_clone3 || denial.err != -ENOSYS)
			vmpin_fork_failed(clone_flags_of(call), denial.err, VMPIN_STAGE_SECCOMP,
					  call->nr);
		break;
	case VMPIN_CALL_PTRACE:
		denial.request = arg[0];
		vmpin_denial_record(&denial, arg[1], NULL);
		break;
	case VMPIN_CALL_PIDFD_GETFD:
		/* The pidfd was never looked up, so the caller stands in for the target. */
		vmpin_denial_record(&denial, task_pid_vnr(current), NULL);
		break;
	default:
		vmpin_denial_record(&denial, arg[0], NULL);
	}
	return 0;
}

static struct vmpin_probe seccomp_probes[] = {
	{
		.symbol = VMPIN_SECCOMP_ENTRY,
		.frequent = true,
		.in_call = is_watched_number,
		.wanted = is_watched,
		.enter = on_filter_entry,
		.after = on_filter_return,
		.data_size = sizeof(struct filtered_call),
	},
};

struct vmpin_feature vmpin_feature_seccomp = {
	.name = "seccomp",
	.absent = !IS_ENABLED(CONFIG_SECCOMP),
	.listening_only = true,
	VMPIN_PROBES(seccomp_probes),
};
