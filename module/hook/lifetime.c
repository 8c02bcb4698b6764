// SPDX-License-Identifier: GPL-2.0
/* The births and deaths of processes, threads and address spaces. */
#include <linux/binfmts.h>
#include <linux/mm_types.h>
#include <trace/events/sched.h>

#include "compat/probed.h"
#include "feature_list.h"
#include "hole.h"
#include "missed.h"
#include "thread.h"

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	if (!same_thread_group(parent, child))
		vmpin_process_forked(parent, child);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binprm)
{
	vmpin_thread_forget();
	vmpin_process_read_program(task, binprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP);
}

static void on_exit(void *unused, VMPIN_PROCESS_EXIT_ARGS)
{
	vmpin_thread_forget();
	if (!atomic_read(&task->signal->live)) {
		vmpin_missed_blame(task);
		vmpin_process_ended(task);
	}
}

/* Every mm ends here: at exit, at exec, and when the fork that made it fails. */
static int on_exit_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	vmpin_space_end((struct mm_struct *)regs_get_kernel_argument(regs, 0));
	return 0;
}

static struct vmpin_probe lifetime_probes[] = {
	{ .symbol = "exit_mmap", .before = on_exit_mmap },
	VMPIN_TRACEPOINT(sched_process_exit, on_exit),
	VMPIN_TRACEPOINT(sched_process_exec, on_exec),
	VMPIN_TRACEPOINT(sched_process_fork, on_fork),
};

struct vmpin_feature vmpin_feature_lifetime = {
	.name = "lifetime",
	VMPIN_PROBES(lifetime_probes),
};
