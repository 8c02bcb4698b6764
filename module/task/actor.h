/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_ACTOR_H
#define _VMPIN_TASK_ACTOR_H

#include "base/quota.h"
#include "task/process.h"

/* A thread as it was at one moment, with all that decides who may later be told of it. */
struct vmpin_actor {
	struct vmpin_pid pid, tid, parent;
	u64 start_time;
	char comm[TASK_COMM_LEN];
	bool forked;
	struct vmpin_lineage lineage;

	kuid_t uid;
	kgid_t gid;
	bool one_uid, one_gid;		/* real, effective and saved agree */
	bool dumpable;
	kernel_cap_t permitted;
	/* Its user namespace and those above, without the initial one, placed as in a vmpin_pid. */
	unsigned int user_level;
	struct {
		u32 inum;
		kuid_t owner;
	} user_ns[VMPIN_NS_LEVELS];
};

static inline bool vmpin_actor_has_tag(const struct vmpin_actor *actor, u64 tag)
{
	int i;

	for (i = 0; tag && i < VMPIN_MAX_TAGS; i++)
		if (actor->lineage.tags[i] == tag)
			return true;
	return false;
}

/* A counted object, or NULL. @mm is the task's; without one it counts as not dumpable. */
const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool);

#endif
