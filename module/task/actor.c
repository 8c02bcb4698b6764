// SPDX-License-Identifier: GPL-2.0
/* Snapshots of threads keep only numbers, because a reference would keep a container alive. */
#include "base/counted.h"
#include "compat/task.h"
#include "task/actor.h"

static void hold(const void *object)
{
	vmpin_counted_get(((const struct vmpin_actor *)object)->lineage.env);
}

static void release(const void *object)
{
	vmpin_process_put_lineage(&((const struct vmpin_actor *)object)->lineage);
}

static const struct vmpin_counted_ops actor_ops = { .hold = hold, .release = release };

const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool)
{
	const struct task_struct *leader;
	const struct vmpin_actor *kept;
	struct vmpin_actor actor;

	/* Actors are compared as bytes, so the padding must be zero. */
	memset(&actor, 0, sizeof(actor));
	vmpin_process_get_lineage(task, &actor.lineage);

	rcu_read_lock();
	actor.pid = vmpin_pid_of(task, PIDTYPE_TGID);
	actor.tid = vmpin_pid_of(task, PIDTYPE_PID);
	actor.parent = vmpin_pid_of(vmpin_process_parent(task), PIDTYPE_TGID);
	if (pid_alive(task)) {
		leader = READ_ONCE(task->group_leader);
		actor.start_time = leader->start_boottime;
		actor.forked = leader->flags & PF_FORKNOEXEC;
		memcpy(actor.comm, leader->comm, sizeof(actor.comm) - 1);
	}
	rcu_read_unlock();
	vmpin_identity_read(&actor.identity, task, mm);

	kept = vmpin_counted_intern(pool, &actor, sizeof(actor), &actor_ops);
	release(&actor);
	return kept;
}
