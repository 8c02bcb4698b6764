// SPDX-License-Identifier: GPL-2.0
/* Adopt the processes that predate the module. Their ranks can be read, but not their past. */
#include <linux/kthread.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "ledger/space.h"
#include "mm/lock.h"
#include "probe/adopt.h"
#include "task/process.h"

/* Call under RCU. The first thread may have exited, so try every thread. */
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

static void adopt(struct pid *pid)
{
	struct vmpin_space *space;
	struct task_struct *process, *thread;
	struct mm_struct *mm = NULL;
	bool forked;

	rcu_read_lock();
	process = pid_task(pid, PIDTYPE_TGID);
	if (process)
		mm = get_mm(process, &thread);
	if (mm)
		get_task_struct(thread);
	forked = mm && (process->flags & PF_FORKNOEXEC);
	rcu_read_unlock();
	if (!mm)
		return;

	space = vmpin_space_make(mm, vmpin_quota_task_account(thread));
	if (space)
		set_bit(VMPIN_PARTIAL_PINS, &space->partial);
	if (space && forked)
		set_bit(VMPIN_PARTIAL_HOLES, &space->partial);
	kthread_use_mm(mm);
	vmpin_process_read_program(thread, false);
	kthread_unuse_mm(mm);
	vmpin_lock_put_mm(mm);
	put_task_struct(thread);
}

/* Walk twice, because a child that is forked meanwhile can get a pid that the walk has passed. */
static void adopt_all(struct work_struct *work)
{
	struct pid *pid;
	int round;
	pid_t nr;

	for (round = 0; round < 2; round++)
		for (nr = 1; (pid = vmpin_pid_next(&init_pid_ns, &nr, PIDTYPE_TGID)); nr++) {
			adopt(pid);
			put_pid(pid);
		}
}

/* Only a kernel thread can borrow an mm, and a borrowed mm is read without the mmap lock. */
static DECLARE_WORK(adopting, adopt_all);

void __init vmpin_adopt_all(void)
{
	queue_work(vmpin_worker, &adopting);
	flush_work(&adopting);
}
