// SPDX-License-Identifier: GPL-2.0
/* Watch Yama's refusals, and the exceptions that processes set with PR_SET_PTRACER. */
#include <linux/prctl.h>
#include <linux/uaccess.h>

#include "probe/features.h"
#include "probe/hook/yama.h"
#include "probe/thread.h"
#include "task/process.h"

/* Yama also refuses unwatched calls, so a refusal counts only if it is recent and names @tracee. */
bool vmpin_yama_refused(const struct task_struct *tracee)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	bool refused;

	if (!thread)
		return false;
	refused = thread->denial.yama_target == tracee->signal &&
		  time_before(jiffies, thread->denial.yama_time + 5 * HZ);
	thread->denial.yama_target = NULL;
	return refused;
}

/* Yama calls report_access() only to log a refusal, so allowed accesses pay nothing. */
static int on_yama_report(struct kprobe *probe, struct pt_regs *regs)
{
	const struct task_struct *tracee = (void *)regs_get_kernel_argument(regs, 1);
	struct vmpin_thread *thread = vmpin_thread_make();

	if (thread && !get_kernel_nofault(thread->denial.yama_target,
					  (const struct signal_struct *const *)&tracee->signal))
		thread->denial.yama_time = jiffies;
	return 0;
}

static bool names_ptracer(struct pt_regs *regs)
{
	return (int)vmpin_arch_syscall_arg(0) == PR_SET_PTRACER;
}

static int on_prctl_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct vmpin_syscall call;
	struct vmpin_pid tracer;
	bool any;

	if (vmpin_arch_result(regs))
		return 0;
	vmpin_arch_syscall(&call);
	any = (int)call.arg[1] == (int)PR_SET_PTRACER_ANY;
	rcu_read_lock();
	tracer = vmpin_pid_of(pid_task(any ? NULL : find_vpid(call.arg[1]), PIDTYPE_PID), PIDTYPE_TGID);
	rcu_read_unlock();
	vmpin_process_set_ptracer(&tracer, any);
	return 0;
}

#define PRCTL_HANDLERS .wanted = names_ptracer, .after = on_prctl_return

static struct vmpin_probe yama_probes[] = {
	{
		.symbol = "report_access",
		.before = on_yama_report,
		.optional = !IS_ENABLED(CONFIG_SECURITY_YAMA),
	},
	{ .symbol = VMPIN_SYSCALL(prctl), PRCTL_HANDLERS },
#ifdef VMPIN_COMPAT_SYSCALL
	{ .symbol = VMPIN_COMPAT_SYSCALL(prctl), PRCTL_HANDLERS, .optional = true },
#endif
};

struct vmpin_feature vmpin_feature_yama = {
	.name = "yama",
	.sees = VMPIN_BLIND_TO_PTRACERS,
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(yama_probes),
};
