// SPDX-License-Identifier: GPL-2.0
/* Copy credentials as numbers, because a reference to them would keep a container alive. */
#include "compat/task.h"
#include "task/identity.h"

static void note_user_ns(struct vmpin_identity *identity, const struct user_namespace *ns)
{
	identity->user_level = ns->level;
	for (; ns->level; ns = ns->parent) {
		unsigned int slot = min(ns->level, VMPIN_NS_LEVELS) - 1;

		if (identity->user_ns[slot].inum)
			continue;
		identity->user_ns[slot].inum = ns->ns.inum;
		identity->user_ns[slot].owner = ns->owner;
	}
}

void vmpin_identity_read(struct vmpin_identity *identity, struct task_struct *task,
			 struct mm_struct *mm)
{
	const struct cred *cred;

	rcu_read_lock();
	cred = __task_cred(task);
	*identity = (struct vmpin_identity){
		.permitted = cred->cap_permitted,
		.uid = cred->uid,
		.gid = cred->gid,
		.one_uid = uid_eq(cred->uid, cred->euid) && uid_eq(cred->uid, cred->suid),
		.one_gid = gid_eq(cred->gid, cred->egid) && gid_eq(cred->gid, cred->sgid),
	};
	note_user_ns(identity, cred->user_ns);
	/* Pairs with commit_creds(), which clears dumpability before it publishes new ids. */
	smp_rmb();
	identity->dumpable = mm && vmpin_task_dumpable(task, mm) && READ_ONCE(task->mm) == mm;
	rcu_read_unlock();
}
