/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_ACTOR_H
#define _VMPIN_TASK_ACTOR_H

#include "base/quota.h"
#include "task/process.h"

/* A snapshot of a thread, with the identity that decides who may later be told about the thread. */
struct vmpin_actor {
	struct vmpin_pid pid, tid, parent;
	u64 start_time;
	char comm[TASK_COMM_LEN];
	bool forked;
	struct vmpin_lineage lineage;
	struct vmpin_identity identity;
};

/* Return a counted actor, or NULL. @mm is the task's; without an mm the task is not dumpable. */
const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool);

#endif
