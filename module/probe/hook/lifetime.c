// SPDX-License-Identifier: GPL-2.0
/* Watch the starts and ends of processes, threads and address spaces. */
#include <linux/binfmts.h>
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "compat/probed.h"
#include "ledger/fork_info.h"
#include "ledger/hole.h"
#include "ledger/ledger.h"
#include "probe/features.h"
#include "probe/return_watch.h"
#include "probe/thread.h"

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	if (!same_thread_group(parent, child))
		vmpin_process_forked(parent, child);
	else if (child->mm)
		vmpin_fork_info_count_thread(child->mm);
	if (child->mm && parent->mm && child->mm != parent->mm) {
		vmpin_hole_verify(child->mm);
		vmpin_fork_info_save(child->mm);
	}
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binprm)
{
	vmpin_thread_forget();
	vmpin_process_forget_program(binprm->secureexec);
	vmpin_process_read_program(task, binprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP);
}

static void on_exit(void *unused, VMPIN_PROCESS_EXIT_ARGS)
{
	vmpin_thread_forget();
	vmpin_return_watch_thread_exits();
	if (!atomic_read(&task->signal->live))
		vmpin_process_ended(task);
}

/* Every mm ends here: at exit, at exec, and when the fork that made it fails. */
static int on_mm_end(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find((void *)regs_get_kernel_argument(regs, 0));

	if (space)
		vmpin_ledger_end(space);
	return 0;
}

static int on_canary(struct kprobe *probe, struct pt_regs *regs)
{
	*(bool *)regs_get_kernel_argument(regs, 0) = true;
	return 0;
}

static struct vmpin_probe lifetime_probes[] = {
	{ .symbol = "exit_mmap", .before = on_mm_end },
	{ .symbol = "vmpin_canary", .before = on_canary },
	VMPIN_TRACEPOINT(sched_process_exit, on_exit),
	VMPIN_TRACEPOINT(sched_process_exec, on_exec),
	VMPIN_TRACEPOINT(sched_process_fork, on_fork),
};

struct vmpin_feature vmpin_feature_lifetime = {
	.name = "lifetime",
	.sees = VMPIN_BLIND_TO_ENDS,
	VMPIN_PROBES(lifetime_probes),
};
