/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_ACTOR_H
#define _VMPIN_ACTOR_H

#include "process.h"
#include "quota.h"

/* A thread as it was at one moment, with all that decides who may later be told of it. */
struct vmpin_actor {
	struct pid *pid, *tid, *parent;
	u64 start_time;
	char comm[TASK_COMM_LEN];
	bool forked;
	struct vmpin_lineage lineage;

	kuid_t uid;
	bool one_uid;			/* real, effective and saved agree */
	bool dumpable;
	kernel_cap_t permitted;
	struct user_namespace *user_ns;
};

/* A shared object, or NULL. @mm is the task's; without one it counts as not dumpable. */
const struct vmpin_actor *vmpin_actor_of(struct task_struct *task, struct mm_struct *mm,
					 struct vmpin_pool *pool);

#endif
