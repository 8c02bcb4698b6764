// SPDX-License-Identifier: GPL-2.0
/* Only try another task's locks, because whoever queues on a stuck lock is stuck too. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/once.h>
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/siphash.h>

#include "base/state.h"
#include "mm/lock.h"

/* A busy lock is free for microseconds at a time, so each try is a short burst. */
#define TRIES_A_BURST		64

/* The low bits of an rwsem's owner are flags, and the lowest says that readers hold it. */
#define OWNER_FLAGS		7UL
#define OWNER_IS_READER		1UL

bool vmpin_lock_try(struct mm_struct *mm)
{
	int tries;

	for (tries = 0; tries < TRIES_A_BURST; tries++) {
		if (mmap_read_trylock(mm))
			return true;
		cpu_relax();
	}
	return false;
}

int vmpin_lock_take(struct mm_struct *mm, unsigned long timeout)
{
	unsigned long deadline = jiffies + timeout;

	while (!vmpin_lock_try(mm)) {
		if (time_after_eq(jiffies, deadline))
			return -EBUSY;
		if (fatal_signal_pending(current))
			return -EINTR;
		usleep_range(100, 500);
	}
	return 0;
}

/* The lock's owner may have exited, so compare the pointer with live tasks and never follow it. */
static struct task_struct *get_task(unsigned long owner)
{
	struct task_struct *task = NULL;
	struct pid *pid;
	pid_t nr;

	for (nr = 1; owner && !task && (pid = vmpin_pid_next(&init_pid_ns, &nr, PIDTYPE_PID)); nr++) {
		rcu_read_lock();
		task = pid_task(pid, PIDTYPE_PID);
		task = (unsigned long)task == owner ? get_task_struct(task) : NULL;
		rcu_read_unlock();
		put_pid(pid);
	}
	return task;
}

void vmpin_lock_describe(struct mm_struct *mm, struct vmpin_lock_state *state)
{
	unsigned long owner = atomic_long_read(&mm->mmap_lock.owner);
	struct task_struct *holder = get_task(owner & ~OWNER_FLAGS);
	static siphash_key_t key;
	u64 movement = get_mm_rss(mm);

	*state = (struct vmpin_lock_state){ .writer = owner && !(owner & OWNER_IS_READER) };
	/*
	 * A reader stays recorded as the owner after it has unlocked, so its run time proves
	 * nothing. A writer is judged by its own run time, as other threads still fault under VMA
	 * locks.
	 */
	if (holder && state->writer)
		movement = READ_ONCE(holder->se.sum_exec_runtime) + READ_ONCE(holder->nvcsw);
	rcu_read_lock();
	state->holder = vmpin_pid_of(holder, PIDTYPE_PID);
	rcu_read_unlock();
	if (holder)
		put_task_struct(holder);

	get_random_once(&key, sizeof(key));
	state->progress = siphash_3u64(owner & ~OWNER_FLAGS, movement, READ_ONCE(mm->total_vm),
				       &key);
}

struct mm_struct *vmpin_lock_task_mm(struct task_struct *task)
{
	struct mm_struct *mm;

	if ((task->flags & PF_KTHREAD) || !vmpin_lock_try_task(task))
		return NULL;
	mm = task->mm;
	if (mm)
		mmget(mm);
	task_unlock(task);
	return mm;
}

static void put_last_user(struct work_struct *work)
{
	mmput(container_of(work, struct mm_struct, async_put_work));
}

/* This is mmput_async(), which RHEL 8 does not export. */
void vmpin_lock_put_mm(struct mm_struct *mm)
{
	if (atomic_add_unless(&mm->mm_users, -1, 1))
		return;
	INIT_WORK(&mm->async_put_work, put_last_user);
	queue_work(vmpin_reaper, &mm->async_put_work);
}
