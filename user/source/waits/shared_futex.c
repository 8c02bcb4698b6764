// SPDX-License-Identifier: GPL-2.0
/* Waits for mutexes, semaphores and conditions in memory that processes share. */
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>

#include "job/wait/wait.h"
#include "source/procfs/task.h"
#include "source/waits/follow.h"

#define LOCKED_WITH_WAITERS	2
#define KIND_IS_SHARED		128

/* The start of glibc's pthread_mutex_t. */
struct mutex {
	uint32_t lock, count;
	int32_t owner;
	uint32_t users, kind;
};

static size_t needs(const struct following *wait, uint64_t *address)
{
	*address = wait->thread->futex.value;
	return wait_may_be_endless(wait->thread) && !wait_needs_sibling(&wait->process->threads, wait->thread) ?
	       sizeof(struct mutex) : 0;
}

static void follow_mutex(struct following *wait, pid_t owner)
{
	struct task_status status = {};
	int err = task_read_status(owner, &status);
	const struct node_process *holder = err ? NULL : node_view_process(wait->view, status.tgid);

	wait->target.kind = TARGET_SHARED_MUTEX;
	wait->target.name = "a mutex in shared memory";
	wait->target.owner = owner;
	if (holder && !holder->dead)
		target_add_holder(&wait->target, holder->pid, -1, holder->comm);
	/* The mutex has the id that its holder has in its own pid namespace, and procfs may hide a holder. */
	wait->target.is_open = wait->thread->own_tid != wait->thread->tid ||
			       (!holder && (!kill(owner, 0) || errno != ESRCH));
}

/* A child that has called exec shares none of its parent's memory, but may have had it by name. */
static void add_family(struct following *wait, const struct node_process *process)
{
	if (!process->dead)
		target_add_holder(&wait->target, process->pid, -1, process->comm);
	array_for_each(child, &process->children)
		add_family(wait, *child);
}

static bool follow(struct following *wait)
{
	const struct mutex *mutex = wait->memory.data;
	const struct node_process *root;

	if (wait->memory.size < sizeof(*mutex))
		return false;
	if (mutex->owner > 0 && (mutex->kind & KIND_IS_SHARED) && mutex->users &&
	    (mutex->lock == LOCKED_WITH_WAITERS || (mutex->lock & FUTEX_TID_MASK) == (uint32_t)mutex->owner)) {
		follow_mutex(wait, mutex->owner);
		return true;
	}
	wait->target.kind = TARGET_SHARED_FUTEX;
	wait->target.name = "a semaphore or condition in shared memory";
	root = wait->is_inherited ? node_view_process(wait->view, wait->process->actor.pid) : NULL;
	while (root && root->forked)
		root = node_view_process(wait->view, root->ppid);
	/* The family of an orphan cannot be traced. */
	if (root && root->ppid)
		add_family(wait, root);
	wait->target.is_open = wait->target.holders.count < 2;
	return true;
}

const struct follower follow_shared_futex = { NAMES("futex"), needs, follow };
