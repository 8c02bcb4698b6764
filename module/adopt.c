// SPDX-License-Identifier: GPL-2.0
/* Processes that are older than the module: their ranks can be read, and their past cannot. */
#include <linux/kthread.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "adopt.h"
#include "capture.h"
#include "process.h"
#include "space.h"

/* Under RCU. The first thread may have exited. */
static struct mm_struct *get_mm(struct task_struct *process, struct task_struct **user)
{
	struct task_struct *thread;
	struct mm_struct *mm;

	for_each_thread(process, thread) {
		mm = get_task_mm(thread);
		*user = thread;
		if (mm)
			return mm;
	}
	return NULL;
}

/* In order of birth, so that a child forked meanwhile is visited or inherits the flags. */
static void __init mark_incomplete(void)
{
	struct task_struct *process, *thread;
	struct vmpin_space *space;
	struct mm_struct *mm;

	rcu_read_lock();
	for_each_process(process) {
		mm = get_mm(process, &thread);
		if (!mm)
			continue;
		space = vmpin_space_make(mm, vmpin_quota_task_account(thread));
		if (space)
			set_bit(VMPIN_PARTIAL_PINS, &space->partial);
		if (space && (process->flags & PF_FORKNOEXEC))
			set_bit(VMPIN_PARTIAL_HOLES, &space->partial);
		mmput_async(mm);
	}
	rcu_read_unlock();
}

static void read_environment(struct pid *pid)
{
	struct task_struct *process, *thread;
	struct mm_struct *mm = NULL;

	rcu_read_lock();
	process = pid_task(pid, PIDTYPE_TGID);
	if (process)
		mm = get_mm(process, &thread);
	if (mm)
		get_task_struct(thread);
	rcu_read_unlock();
	if (!mm)
		return;

	kthread_use_mm(mm);
	vmpin_process_read_program(thread, false);
	kthread_unuse_mm(mm);
	mmput_async(mm);
	put_task_struct(thread);
}

static void read_environments(struct work_struct *work)
{
	struct pid *pid;
	pid_t nr;

	for (nr = 1; (pid = vmpin_process_next(&init_pid_ns, &nr)); nr++) {
		read_environment(pid);
		put_pid(pid);
		cond_resched();
	}
}

/* Only a kernel thread can borrow an mm, and with that it needs no lock that might be stuck. */
static DECLARE_WORK(reading, read_environments);

void __init vmpin_adopt_all(void)
{
	mark_incomplete();
	queue_work(vmpin_workqueue, &reading);
	flush_work(&reading);
}
