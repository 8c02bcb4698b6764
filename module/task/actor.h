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
	struct vmpin_identity identity;
};

/* A counted object, or NULL. @mm is the task's; without one it counts as not dumpable. */
const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool);

#endif
