// SPDX-License-Identifier: GPL-2.0
/*
 * Watch the system calls that access another process. Their returns are probed, and after a failure
 * the arguments are read back from the saved registers.
 */
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "compat/probed.h"
#include "ledger/hole.h"
#include "probe/features.h"
#include "probe/hook/denial.h"
#include "probe/retry.h"
#include "probe/thread.h"

static int on_ptrace_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_denial denial = {
		.call = VMPIN_CALL_PTRACE,
		.err = vmpin_arch_result(regs),
	};
	struct vmpin_syscall call;

	if (denial.err >= 0)
		return 0;
	vmpin_arch_syscall(&call);
	denial.request = call.arg[0];

	switch (denial.request) {
	case PTRACE_TRACEME:
	case PTRACE_ATTACH:
	case PTRACE_SEIZE:
		if (denial.err != -EPERM && denial.err != -EACCES)
			return 0;
		break;
	case PTRACE_POKETEXT:
	case PTRACE_POKEDATA:
		denial.write = true;
		fallthrough;
	case PTRACE_PEEKTEXT:
	case PTRACE_PEEKDATA:
		if (denial.err == -EIO) {
			denial.has_address = true;
			denial.address = untagged_addr(call.arg[2]);
			denial.length = sizeof(long);
			break;
		}
		fallthrough;
	default:
		if (denial.err != -ESRCH)
			return 0;
	}
	vmpin_denial_record(&denial, call.arg[1], NULL);
	return 0;
}

/* Find where a transfer that moved @done bytes stopped. Return false if it asked for no more. */
static bool find_stop(struct vmpin_denial *denial, const struct vmpin_syscall *call, size_t done)
{
	const struct iovec __user *remote = (const struct iovec __user *)call->arg[3];
	unsigned long i;

	for (i = 0; i < min_t(unsigned long, call->arg[4], UIO_MAXIOV); i++) {
		struct iovec iov;

		if (copy_from_user_nofault(&iov, remote + i, sizeof(iov)))
			return false;
		if (done < iov.iov_len) {
			denial->has_address = true;
			denial->address = untagged_addr((unsigned long)iov.iov_base + done);
			denial->length = iov.iov_len - done;
			return true;
		}
		done -= iov.iov_len;
	}
	return false;
}

static void stopped_at_cap(struct vmpin_denial *denial, const struct vmpin_syscall *call)
{
	unsigned long asked = vmpin_denial_transfer_length();
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_TOO_LONG, .call = denial->call };
	struct vmpin_event *event;
	struct vmpin_pid target;

	if (asked <= MAX_RW_COUNT || !find_stop(denial, call, MAX_RW_COUNT))
		return;
	rcu_read_lock();
	target = vmpin_pid_of(pid_task(find_vpid(call->arg[0]), PIDTYPE_PID), PIDTYPE_TGID);
	rcu_read_unlock();
	failure.where = denial->address;
	failure.target = target.numbers[0].nr;
	event = vmpin_event_begin(&failure, VMPIN_DOUBTFUL);
	vmpin_retry_expect(&failure, denial->address);
	if (!event)
		return;
	event->has_address = true;
	event->address = denial->address;
	event->length = asked - MAX_RW_COUNT;
	event->asked = asked;
	event->target_pid = target;
	vmpin_event_submit(event, NULL);
}

static bool target_has_holes(pid_t pid)
{
	const struct vmpin_space *space = NULL;
	struct task_struct *task;
	bool has_holes;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task)
		space = vmpin_space_find(READ_ONCE(task->mm));
	has_holes = vmpin_hole_any(space);
	rcu_read_unlock();
	return has_holes;
}

static noinline void transfer_ended(long result, bool write, const struct mm_struct *granted)
{
	struct vmpin_denial denial = {
		.call = write ? VMPIN_CALL_VM_WRITEV : VMPIN_CALL_VM_READV,
		.err = min(result, 0L),
		.write = write,
		.granted = granted,
	};
	struct vmpin_syscall call;

	/* On arm64, 32-bit tasks share the entry point but have narrower vectors. */
	if (in_compat_syscall())
		return;
	vmpin_arch_syscall(&call);
	if (result > 0 && vmpin_retry_expected(VMPIN_EVENT_KIND_TOO_LONG) &&
	    find_stop(&denial, &call, 0))
		vmpin_retry_succeeded(VMPIN_EVENT_KIND_TOO_LONG, denial.address);
	if (result == MAX_RW_COUNT) {
		stopped_at_cap(&denial, &call);
		return;
	}
	if (result > 0) {
		/* The transfer may have hit a hole, and the caller sees only a short count. */
		if (!target_has_holes(call.arg[0]) || !find_stop(&denial, &call, result) ||
		    (!PAGE_ALIGNED(denial.address) && call.arg[4] == 1))
			return;
	} else if (result == -EFAULT) {
		if (!find_stop(&denial, &call, 0))
			return;
	} else if (result != -EPERM && result != -EACCES) {
		return;
	}
	vmpin_denial_record(&denial, call.arg[0], NULL);
}

/* The call has just read the remote vector, so get_user() finds the vector in memory. */
static __always_inline bool moved_all(unsigned long result)
{
	const struct iovec __user *remote = (const struct iovec __user *)vmpin_arch_syscall_arg(3);
	size_t length;
	int err;

	if (vmpin_arch_syscall_arg(4) != 1)
		return false;
	pagefault_disable();
	err = get_user(length, &remote->iov_len);
	pagefault_enable();
	return !err && length == result;
}

static __always_inline int on_transfer_return(unsigned long result, bool write)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	/* As an unsigned number, an errno is above MAX_RW_COUNT too. */
	if (unlikely(result >= MAX_RW_COUNT || !moved_all(result) || (thread && thread->retry.count)))
		transfer_ended(result, write, thread ? thread->denial.granted : NULL);
	return 0;
}

static int on_transfer_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread)
		thread->denial.granted = NULL;
	return 0;
}

/* A transfer gets here only once the kernel has allowed it. EFAULT alone does not prove that. */
static int on_remote_pin(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_thread *thread;
	int nr;

	if (!current->mm || (current->flags & PF_KTHREAD))
		return 0;
	nr = vmpin_arch_syscall_nr();
	if (nr != __NR_process_vm_readv && nr != __NR_process_vm_writev)
		return 0;
	thread = vmpin_thread_find() ?: vmpin_thread_make();
	if (thread)
		thread->denial.granted = (void *)regs_get_kernel_argument(regs, VMPIN_REMOTE_PIN_MM);
	return 0;
}

static int on_readv_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return on_transfer_return(vmpin_arch_result(regs), false);
}

static int on_writev_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return on_transfer_return(vmpin_arch_result(regs), true);
}

static bool is_in_getfd(struct pt_regs *regs)
{
	return in_task() && current->mm && vmpin_arch_syscall_nr() == __NR_pidfd_getfd;
}

/* A pidfd's target is private to its file system, so save the pid that the kernel looks up. */
static int on_pidfd_pid_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct pid *pid = (struct pid *)vmpin_arch_result(regs);
	struct vmpin_thread *thread = vmpin_thread_make();

	if (thread)
		thread->denial.pidfd_target = IS_ERR_OR_NULL(pid) ? 0 : pid_vnr(pid);
	return 0;
}

static int on_getfd_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct vmpin_denial denial = { .call = VMPIN_CALL_PIDFD_GETFD, .err = -EPERM };
	const struct vmpin_thread *thread;

	if ((int)vmpin_arch_result(regs) != denial.err)
		return 0;
	thread = vmpin_thread_find();
	if (thread)
		vmpin_denial_record(&denial, thread->denial.pidfd_target, NULL);
	return 0;
}

#define TRANSFER(name) .symbol = VMPIN_SYSCALL(name), .frequent = true, .enter = on_transfer_entry

static struct vmpin_probe ptrace_probes[] = {
	{ .symbol = "pin_user_pages_remote", .before = on_remote_pin, .frequent = true },
	{ .symbol = VMPIN_SYSCALL(ptrace), .after = on_ptrace_return },
	{ TRANSFER(process_vm_readv), .after = on_readv_return },
	{ TRANSFER(process_vm_writev), .after = on_writev_return },
};

struct vmpin_feature vmpin_feature_ptrace = {
	.name = "ptrace",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(ptrace_probes),
};

static struct vmpin_probe pidfd_probes[] = {
	{ .symbol = "pidfd_pid", .wanted = is_in_getfd, .after = on_pidfd_pid_return },
	{ .symbol = VMPIN_SYSCALL(pidfd_getfd), .after = on_getfd_return },
};

struct vmpin_feature vmpin_feature_pidfd = {
	.name = "pidfd",
	.absent = !VMPIN_HAS_PIDFD_GETFD,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(pidfd_probes),
};
