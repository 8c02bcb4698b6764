// SPDX-License-Identifier: GPL-2.0
/*
 * Watch faults and crashes. A crash is judged at delivery, because a tracer may discard the signal
 * and a runtime may handle it. The tracepoints run under the signal lock with interrupts off.
 */
#include <linux/sched/signal.h>
#include <trace/events/signal.h>

#include "base/counted.h"
#include "event/event.h"
#include "ledger/site.h"
#include "probe/features.h"
#include "probe/sample.h"
#include "probe/thread.h"
#include "task/descriptors.h"

static bool is_one_of(int signal, unsigned long mask)
{
	return signal > 0 && signal < SIGRTMIN && (sigmask(signal) & mask);
}

static bool has_address(int signal, int code)
{
	return is_one_of(signal, VMPIN_FAULT_SIGNALS) && code > SI_USER && code != SI_KERNEL;
}

/* A fault in a hole is an error even if a handler hides it, so record the fault before delivery. */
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

/* MPI libraries catch a signal and raise it again, which loses the address and the sender. */
static void remember_fault(int signal, const struct kernel_siginfo *info)
{
	struct vmpin_thread *thread;

	if (!is_one_of(signal, VMPIN_FAULT_SIGNALS | sigmask(SIGABRT)))
		return;
	thread = vmpin_thread_make();
	/* A signal that is raised or sent during a handler must not hide the handler's fault. */
	if (!thread || (info->si_code <= SI_USER && (vmpin_fault_may_be_in_handler(&thread->fault, current) ||
						     vmpin_fault_is_current(&thread->fault))))
		return;
	if (!vmpin_fault_is_being_handled(&thread->outer_fault))
		thread->outer_fault = vmpin_fault_is_being_handled(&thread->fault) ?
				      thread->fault : (struct vmpin_fault){};
	thread->fault = (struct vmpin_fault){
		.signal = signal,
		.code = info->si_code,
		.self_sent = is_self_sent(info),
		.address = has_address(signal, info->si_code) ? untagged_addr((unsigned long)info->si_addr) : 0,
		.time = ktime_get_ns(),
	};
	vmpin_arch_regs(&thread->fault.regs, current);
}

/* Only unwinding can prove that the handler is still running, and the program does that. */
static void add_fault(struct vmpin_event *event, const struct vmpin_fault *fault)
{
	if (vmpin_fault_is_current(fault))
		event->flags |= VMPIN_EVENT_AT_FAULT;
	else if (!vmpin_fault_may_be_in_handler(fault, current))
		return;
	else if (vmpin_fault_seems_in_handler(fault, current) || (event->flags & VMPIN_EVENT_EARLIER_FAULT))
		event->flags |= VMPIN_EVENT_IN_HANDLER;

	if (fault->self_sent)
		event->flags |= VMPIN_EVENT_FAULT_SELF_SENT;
	event->fault_signal = fault->signal;
	event->fault_code = fault->code;
	event->fault_site = vmpin_site_capture(vmpin_counted_pool(event), &fault->regs,
					       VMPIN_SITE_LOCKED | VMPIN_SITE_DYING);
	event->has_address = has_address(fault->signal, fault->code);
	event->address = fault->address;
}

struct death {
	int signal;
	const struct kernel_siginfo *info;
	unsigned int exit_status;
	enum vmpin_weight weight;
};

/* Record a death caused by @fault, or by its own signal. Earlier faults have a higher @depth. */
static void record_crash_event(const struct death *death, const struct vmpin_fault *fault,
			       unsigned int depth)
{
	struct vmpin_failure failure = { .kind = VMPIN_EVENT_KIND_CRASH, .detail = depth };
	const struct kernel_siginfo *info = death->info;
	struct vmpin_event *event;

	if (death->signal == SIGSYS && info->si_code == SYS_SECCOMP && !in_compat_syscall()) {
		failure.call = VMPIN_CALL_SYSCALL;
		failure.request = info->si_syscall;
	}
	event = vmpin_event_begin(&failure, death->weight);
	if (!event)
		return;
	event->signal = death->signal;
	event->signal_code = info ? info->si_code : 0;
	event->exit_status = death->exit_status;
	event->flags = (info && is_self_sent(info) ? VMPIN_EVENT_SELF_SENT : 0) |
		       (depth ? VMPIN_EVENT_EARLIER_FAULT : 0);
	if (fault) {
		add_fault(event, fault);
	} else if (has_address(event->signal, event->signal_code)) {
		event->has_address = true;
		event->address = untagged_addr((unsigned long)info->si_addr);
	}
	if (event->has_address && (event->fault_signal ?: event->signal) == SIGSEGV &&
	    (event->fault_signal ? event->fault_code : event->signal_code) == SEGV_MAPERR)
		vmpin_hole_find(current->mm, event->address, event->address + 1, &event->hole);
	vmpin_event_submit(event, current->mm);
}

/* A handler may have been left by longjmp(), so record an event for each suspected fault. */
static void record_death(const struct death *death)
{
	bool is_fault = death->info && has_address(death->signal, death->info->si_code);
	const struct vmpin_thread *thread = vmpin_thread_find();

	if (thread && (vmpin_fault_is_being_handled(&thread->outer_fault) ||
		       (!is_fault && vmpin_fault_is_current(&thread->outer_fault))))
		record_crash_event(death, &thread->outer_fault, 2);
	if (thread && is_fault && vmpin_fault_is_being_handled(&thread->fault))
		record_crash_event(death, &thread->fault, 1);
	record_crash_event(death, thread && !is_fault ? &thread->fault : NULL, 0);
}

static void record_crash(int signal, const struct kernel_siginfo *info)
{
	record_death(&(struct death){ signal, info, .weight = VMPIN_FAILURE });
}

static void on_deliver(void *unused, int signal, struct kernel_siginfo *info,
		       struct k_sigaction *action)
{
	if (!is_one_of(signal, VMPIN_CRASH_SIGNALS) || info <= SEND_SIG_PRIV || !current->mm)
		return;
	if (action->sa.sa_handler != SIG_DFL)
		remember_fault(signal, info);
	/* The first process of a pid namespace survives a signal that is only sent to it. */
	else if (!(current->signal->flags & SIGNAL_UNKILLABLE))
		record_crash(signal, info);
}

static void record_exit_in_handler(unsigned int status)
{
	const struct vmpin_thread *thread = vmpin_thread_find();

	if (thread && vmpin_fault_may_be_in_handler(&thread->fault, current))
		record_death(&(struct death){
			.exit_status = status,
			.weight = vmpin_fault_seems_in_handler(&thread->fault, current) ?
				  VMPIN_FAILURE : VMPIN_DOUBTFUL,
		});
}

/*
 * Every exit under "run" is recorded. So is a failure with no descriptor left. In other jobs, only an
 * exit that can end the job is: one with a bad status, or one that leaves threads running, as a rank
 * does that skips MPI_Finalize().
 */
static void record_exit(int status)
{
	bool is_first = !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT) && !(status & 0x7f);
	bool is_abrupt = is_first && atomic_read(&current->signal->live) > 1;
	/* A signal ends all threads at once, and the main thread is likeliest to tell why. */
	struct vmpin_failure failure = {
		.kind = VMPIN_EVENT_KIND_EXIT,
		.request = status || is_abrupt,
		.detail = status && thread_group_leader(current),
	};
	enum vmpin_weight weight = is_abrupt ? VMPIN_KILLED : VMPIN_CLEAN_EXIT;
	struct vmpin_descriptors descriptors;
	bool failed = is_first ? status : failure.detail && is_one_of(status & 0x7f, VMPIN_CRASH_SIGNALS);
	bool ran_out = failed && vmpin_descriptors_ran_out(&descriptors);
	struct vmpin_event *event;

	if (ran_out || vmpin_process_is_tagged(current))
		weight = status ? VMPIN_FAILED_EXIT : VMPIN_CLEAN_EXIT;
	else if (!is_first || !failure.request || (current->group_leader->flags & PF_FORKNOEXEC) ||
		 !vmpin_process_is_in_job(current))
		return;
	event = vmpin_event_begin(&failure, weight);
	if (!event)
		return;
	event->signal = status & 0x7f;
	event->exit_status = (status >> 8) & 0xff;
	if (ran_out)
		event->descriptors = vmpin_counted_intern(vmpin_counted_pool(event), &descriptors,
							  sizeof(descriptors), NULL);
	if (ran_out && !event->descriptors)
		vmpin_event_detail_lost(event);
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

	/* Without SIGNAL_GROUP_EXIT, a SIGKILL means that another thread has called exec. */
	if (!current->mm || (code == SIGKILL && !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT)))
		return 0;
	if (code == SIGSYS && !(current->flags & PF_SIGNALED))
		record_seccomp_kill();
	else if (code && !(code & 0xff))
		record_exit_in_handler((code >> 8) & 0xff);
	/* The first thread to exit decides the status. */
	if (READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT)
		code = READ_ONCE(current->signal->group_exit_code);
	record_exit(code);
	vmpin_process_set_ending(code);
	return 0;
}

static bool has_open_fault(struct pt_regs *regs)
{
	const struct vmpin_thread *thread = vmpin_thread_find();

	return thread && ((thread->fault.signal && !thread->fault.returned) ||
			  (thread->outer_fault.signal && !thread->outer_fault.returned));
}

/* The thread now has the registers that a handler returns to, perhaps another signal's handler. */
static int on_sigreturn(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread) {
		thread->fault.returned |= vmpin_fault_is_behind(&thread->fault);
		thread->outer_fault.returned |= vmpin_fault_is_behind(&thread->outer_fault);
	}
	return 0;
}

static struct vmpin_probe signal_probes[] = {
	{ .symbol = VMPIN_SYSCALL(rt_sigreturn), .wanted = has_open_fault, .after = on_sigreturn },
	VMPIN_TRACEPOINT(signal_generate, on_generate),
	VMPIN_TRACEPOINT(signal_deliver, on_deliver),
	{ .symbol = "do_group_exit", .before = on_group_exit },
};

struct vmpin_feature vmpin_feature_signals = {
	.name = "signals",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(signal_probes),
};
