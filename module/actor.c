// SPDX-License-Identifier: GPL-2.0
/* Snapshots of identity. They keep no struct cred, which would keep the user's keys alive. */
#include "actor.h"
#include "compat/task.h"
#include "share.h"

static void release(const void *object)
{
	const struct vmpin_actor *actor = object;

	put_pid(actor->pid);
	put_pid(actor->tid);
	put_pid(actor->parent);
	put_user_ns(actor->user_ns);
	vmpin_process_put_lineage(&actor->lineage);
}

static const struct vmpin_share_ops actor_ops = { .release = release };

const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool)
{
	struct vmpin_actor *actor = vmpin_share_private(pool, sizeof(*actor), &actor_ops);
	const struct task_struct *leader;
	const struct cred *cred;

	if (!actor)
		return NULL;
	vmpin_process_get_lineage(task, &actor->lineage);
	actor->pid = get_task_pid(task, PIDTYPE_TGID);
	actor->tid = get_task_pid(task, PIDTYPE_PID);

	rcu_read_lock();
	if (pid_alive(task)) {
		leader = READ_ONCE(task->group_leader);
		actor->parent = get_task_pid(rcu_dereference(task->real_parent), PIDTYPE_TGID);
		actor->start_time = leader->start_boottime;
		actor->forked = leader->flags & PF_FORKNOEXEC;
		memcpy(actor->comm, leader->comm, sizeof(actor->comm) - 1);
	}
	cred = __task_cred(task);
	actor->uid = cred->uid;
	actor->one_uid = uid_eq(cred->uid, cred->euid) && uid_eq(cred->uid, cred->suid);
	actor->permitted = cred->cap_permitted;
	actor->user_ns = get_user_ns(cred->user_ns);
	/* Pairs with commit_creds(), which clears dumpability before it publishes new ids. */
	smp_rmb();
	actor->dumpable = mm && vmpin_task_dumpable(task, mm) && READ_ONCE(task->mm) == mm;
	rcu_read_unlock();
	return actor;
}
