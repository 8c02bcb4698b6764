// SPDX-License-Identifier: GPL-2.0
/* Another task's locks are only ever tried: whoever queues on a stuck one is stuck too. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/siphash.h>

#include "lock.h"

/* A busy lock is free for microseconds at a time, so each try is a short burst. */
#define TRIES_A_BURST		64

/* The low bits of an rwsem's owner are flags, and the lowest says that readers hold it. */
#define OWNER_FLAGS		7UL
#define OWNER_IS_READER		1UL

static bool try_burst(struct mm_struct *mm)
{
	int tries;

	for (tries = 0; tries < TRIES_A_BURST; tries++) {
		if (mmap_read_trylock(mm))
			return true;
		cpu_relax();
	}
	return false;
}

int vmpin_lock_take(struct mm_struct *mm, unsigned long patience)
{
	unsigned long deadline = jiffies + patience;

	while (!try_burst(mm)) {
		if (time_after_eq(jiffies, deadline))
			return -EBUSY;
		if (fatal_signal_pending(current))
			return -EINTR;
		usleep_range(100, 500);
	}
	return 0;
}

bool vmpin_lock_is_free(struct mm_struct *mm)
{
	if (!try_burst(mm))
		return false;
	mmap_read_unlock(mm);
	return true;
}

/* The owner may have exited long ago, so it is compared with live tasks and never followed. */
static struct task_struct *find_task(unsigned long owner)
{
	struct task_struct *process, *thread;

	for_each_process_thread(process, thread)
		if ((unsigned long)thread == owner)
			return thread;
	return NULL;
}

void vmpin_lock_describe(struct mm_struct *mm, struct vmpin_lock_state *state)
{
	unsigned long owner = atomic_long_read(&mm->mmap_lock.owner);
	struct task_struct *holder;
	static siphash_key_t key;
	u64 movement = get_mm_rss(mm);

	*state = (struct vmpin_lock_state){ .writer = owner && !(owner & OWNER_IS_READER) };
	rcu_read_lock();
	holder = find_task(owner & ~OWNER_FLAGS);
	/*
	 * A reader's name stays on the lock after it has left, so a running one proves nothing.
	 * A writer is judged alone, because other threads can still fault pages in under VMA locks.
	 */
	if (holder && state->writer)
		movement = READ_ONCE(holder->se.sum_exec_runtime) + READ_ONCE(holder->nvcsw);
	if (holder)
		state->holder = get_task_pid(holder, PIDTYPE_PID);
	rcu_read_unlock();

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
