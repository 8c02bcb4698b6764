// SPDX-License-Identifier: GPL-2.0
/*
 * Faults and crashes. A crash is judged at delivery, because a tracer may discard the signal and
 * a runtime may handle it. The tracepoints run under the signal lock with interrupts off.
 */
#include <linux/sched/signal.h>
#include <trace/events/signal.h>

#include "base/counted.h"
#include "event/event.h"
#include "ledger/site.h"
#include "probe/features.h"
#include "probe/sample.h"
#include "probe/thread.h"

/* A sent signal may interrupt a system call, and the kernel then moves the pc over it. */
#define RESTART_BYTES	4

static bool is_one_of(int signal, unsigned long mask)
{
	return signal > 0 && signal < SIGRTMIN && (sigmask(signal) & mask);
}

static bool has_address(int signal, int code)
{
	return is_one_of(signal, VMPIN_FAULT_SIGNALS) && code > SI_USER && code != SI_KERNEL;
}

/* A fault in a hole is an error even if a handler hides it, so this does not wait for delivery. */
static void on_generate(void *unused, int signal, struct kernel_siginfo *info,
			struct task_struct *task, int group, int result)
{
	struct vmpin_range hole;
	unsigned long address;

	if (signal != SIGSEGV || task != current || !in_task() || !current->mm ||
	    info <= SEND_SIG_PRIV || info->si_code != SEGV_MAPERR)
		return;
	address = untagged_addr((unsigned long)info->si_addr);
	if (vmpin_hole_find(current->mm, address, address + 1, &hole))
		vmpin_event_hole_fault(&hole, address, signal);
}

static bool is_self_sent(const struct kernel_siginfo *info)
{
	return info->si_code <= SI_USER && info->si_pid == task_tgid_vnr(current);
}

/* A signal that a handler raises while it is blocked arrives as the handler returns. */
static bool is_back_at_fault(const struct vmpin_thread *thread)
{
	long slack = thread->fault.code <= SI_USER ? RESTART_BYTES : 0;
	struct pt_regs *regs = current_pt_regs();

	return thread->fault.signal && user_stack_pointer(regs) == thread->fault.regs.sp &&
	       abs((long)(instruction_pointer(regs) - thread->fault.regs.ip)) <= slack;
}

/* MPI libraries catch a signal and raise it again, and the second has no address and no sender. */
static void remember_fault(int signal, const struct kernel_siginfo *info)
{
	struct vmpin_thread *thread;

	if (!is_one_of(signal, VMPIN_FAULT_SIGNALS | sigmask(SIGABRT)))
		return;
	thread = vmpin_thread_make();
	/* What a handler raises, or is sent, must not hide the fault that it is handling. */
	if (!thread ||
	    (info->si_code <= SI_USER &&
	     (vmpin_thread_may_be_in_handler(thread) || is_back_at_fault(thread))))
		return;
	thread->fault.signal = signal;
	thread->fault.code = info->si_code;
	thread->fault.self_sent = is_self_sent(info);
	thread->fault.address = has_address(signal, info->si_code) ?
				untagged_addr((unsigned long)info->si_addr) : 0;
	thread->fault.time = ktime_get_ns();
	vmpin_arch_regs(&thread->fault.regs, current);
}

/* Only unwinding can prove that the handler is still running, and that is the program's job. */
static void add_last_fault(struct vmpin_event *event)
{
	const struct vmpin_thread *thread = vmpin_thread_find();
	unsigned long sp = user_stack_pointer(current_pt_regs());

	if (!thread || !thread->fault.signal)
		return;
	if (is_back_at_fault(thread))
		event->flags |= VMPIN_EVENT_AT_FAULT;
	else if (vmpin_thread_seems_in_handler(thread))
		event->flags |= VMPIN_EVENT_IN_HANDLER;
	else if (sp > thread->fault.regs.sp)
		return;

	if (thread->fault.self_sent)
		event->flags |= VMPIN_EVENT_FAULT_SELF_SENT;
	event->fault_signal = thread->fault.signal;
	event->fault_code = thread->fault.code;
	event->fault_site = vmpin_site_capture(vmpin_counted_pool(event), &thread->fault.regs,
					       VMPIN_SITE_LOCKED);
	event->has_address = has_address(event->fault_signal, event->fault_code);
	event->address = thread->fault.address;
}

static void submit_crash(struct vmpin_event *event)
{
	int signal = event->fault_signal ?: event->signal;
	int code = event->fault_signal ? event->fault_code : event->signal_code;

	if (event->has_address && signal == SIGSEGV && code == SEGV_MAPERR)
		vmpin_hole_find(current->mm, event->address, event->address + 1, &event->hole);
	vmpin_event_submit(event, current->mm);
}

static void record_crash(int signal, const struct kernel_siginfo *info)
{
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_CRASH };
	struct vmpin_event *event;

	if (signal == SIGSYS && info->si_code == SYS_SECCOMP && !in_compat_syscall()) {
		failure.call = VMPIN_CALL_SYSCALL;
		failure.request = info->si_syscall;
	}
	event = vmpin_event_begin(&failure, VMPIN_FAILURE);
	if (!event)
		return;
	event->signal = signal;
	event->signal_code = info->si_code;
	if (is_self_sent(info))
		event->flags |= VMPIN_EVENT_SELF_SENT;

	if (has_address(signal, info->si_code)) {
		event->has_address = true;
		event->address = untagged_addr((unsigned long)info->si_addr);
	} else {
		add_last_fault(event);
	}
	submit_crash(event);
}

static void on_deliver(void *unused, int signal, struct kernel_siginfo *info,
		       struct k_sigaction *action)
{
	if (!is_one_of(signal, VMPIN_CRASH_SIGNALS) || info <= SEND_SIG_PRIV || !current->mm)
		return;
	if (action->sa.sa_handler != SIG_DFL)
		remember_fault(signal, info);
	/* The first process of a pid namespace survives what is merely sent to it. */
	else if (!(current->signal->flags & SIGNAL_UNKILLABLE))
		record_crash(signal, info);
}

static void record_exit_in_handler(unsigned int status)
{
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_CRASH };
	const struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_event *event;

	if (!vmpin_thread_may_be_in_handler(thread))
		return;
	event = vmpin_event_begin(&failure, vmpin_thread_seems_in_handler(thread) ?
					    VMPIN_FAILURE : VMPIN_DOUBTFUL);
	if (!event)
		return;
	event->exit_status = status;
	add_last_fault(event);
	submit_crash(event);
}

static void record_exit(int status)
{
	/* A signal ends all threads at once, and the main one is likeliest to tell why. */
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_EXIT,
		.detail = status && thread_group_leader(current),
	};
	struct vmpin_event *event;

	event = vmpin_event_begin(&failure, status ? VMPIN_FAILED_EXIT : VMPIN_CLEAN_EXIT);
	if (!event)
		return;
	event->signal = status & 0x7f;
	event->exit_status = (status >> 8) & 0xff;
	vmpin_event_submit(event, NULL);
}

/* On 5.10 a filter that kills ends the process on the spot, and no signal is delivered. */
static void record_seccomp_kill(void)
{
	kernel_siginfo_t info;

	clear_siginfo(&info);
	info.si_code = SYS_SECCOMP;
	info.si_syscall = vmpin_arch_syscall_nr();
	record_crash(SIGSYS, &info);
}

static int on_group_exit(struct kprobe *probe, struct pt_regs *regs)
{
	int code = regs_get_kernel_argument(regs, 0);

	if (!current->mm)
		return 0;
	if (code == SIGSYS && !(current->flags & PF_SIGNALED))
		record_seccomp_kill();
	else if (code && !(code & 0xff))
		record_exit_in_handler((code >> 8) & 0xff);
	/* The first thread to exit decides the status. */
	if (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT)
		code = READ_ONCE(current->signal->group_exit_code);
	if (vmpin_process_is_tagged(current))
		record_exit(code);
	vmpin_process_set_ending(code);
	return 0;
}

static struct vmpin_probe signal_probes[] = {
	VMPIN_TRACEPOINT(signal_generate, on_generate),
	VMPIN_TRACEPOINT(signal_deliver, on_deliver),
	{ .symbol = "do_group_exit", .before = on_group_exit },
};

struct vmpin_feature vmpin_feature_signals = {
	.name = "signals",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(signal_probes),
};
