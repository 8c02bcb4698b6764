/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_HOLDERS_H
#define _VMPIN_TASK_HOLDERS_H

#include "base/budget.h"
#include "task/actor.h"

/* Holders are the processes that hold most of some resource, largest first. */
struct vmpin_holders {
	struct {
		const struct vmpin_actor *actor;
		u64 bytes;
	} top[3];
};

/*
 * Call @visit, under RCU and the task's lock, for each process that has memory of its own and that
 * @wanted accepts. A NULL @wanted accepts all. The walk does not sleep, so it stops when @budget
 * ends. Return false if some processes were left out.
 */
bool vmpin_holders_walk(bool (*wanted)(struct task_struct *process, void *context),
			void (*visit)(struct task_struct *process, void *context), void *context,
			struct vmpin_budget *budget);

/* Add @task, whose mm is @mm, if @bytes puts it among the largest holders. This does not sleep. */
void vmpin_holders_offer(struct vmpin_holders *holders, struct vmpin_pool *pool,
			 struct task_struct *task, struct mm_struct *mm, u64 bytes);
void vmpin_holders_put(const struct vmpin_holders *holders);

#endif
