/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_HOLDERS_H
#define _VMPIN_TASK_HOLDERS_H

#include "base/budget.h"
#include "task/actor.h"

/* The processes that hold most of something, largest first. */
struct vmpin_holders {
	struct {
		const struct vmpin_actor *actor;
		u64 bytes;
	} top[3];
};

/*
 * Calls @visit, under RCU and the task's lock, for each process that @wanted accepts and that has
 * memory of its own. False if some were left out. Does not sleep, so it stops when @budget ends.
 */
bool vmpin_holders_walk(bool (*wanted)(struct task_struct *process, void *context),
			void (*visit)(struct task_struct *process, void *context), void *context,
			struct vmpin_budget *budget);

/* Enters @task, whose mm is @mm, if it is among them. Does not sleep. */
void vmpin_holders_offer(struct vmpin_holders *holders, struct vmpin_pool *pool,
			 struct task_struct *task, struct mm_struct *mm, u64 bytes);
void vmpin_holders_put(const struct vmpin_holders *holders);

#endif
