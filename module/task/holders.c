// SPDX-License-Identifier: GPL-2.0
/* Find the other processes that use a resource which has run out. */
#include "base/counted.h"
#include "mm/lock.h"
#include "task/holders.h"

#define SKIP_COST	60
#define VISIT_COST	300

bool vmpin_holders_walk(bool (*wanted)(struct task_struct *process, void *context),
			void (*visit)(struct task_struct *process, void *context), void *context,
			struct vmpin_budget *budget)
{
	struct task_struct *process;
	bool complete = true;

	rcu_read_lock();
	for_each_process(process) {
		/* Kernel threads cost no budget, as no user chooses their number. */
		if (process->flags & PF_KTHREAD)
			continue;
		if (!vmpin_budget_spend(budget, SKIP_COST)) {
			complete = false;
			break;
		}
		if (wanted && !wanted(process, context))
			continue;
		vmpin_budget_spend(budget, VISIT_COST);
		/* The task's lock keeps its mm alive without delaying the mm's teardown. */
		if (!vmpin_lock_try_task(process)) {
			complete = false;
			continue;
		}
		/* A child of vfork has its parent's memory, and none of its own. */
		if (process->mm && !process->vfork_done)
			visit(process, context);
		else if (!process->mm && get_nr_threads(process) > 1 &&
			 !(READ_ONCE(process->signal->flags) & SIGNAL_GROUP_EXIT))
			complete = false;
		task_unlock(process);
	}
	rcu_read_unlock();
	return complete;
}

void vmpin_holders_offer(struct vmpin_holders *holders, struct vmpin_pool *pool,
			 struct task_struct *task, struct mm_struct *mm, u64 bytes)
{
	int i = ARRAY_SIZE(holders->top) - 1;
	const struct vmpin_actor *actor;

	if (bytes <= holders->top[i].bytes)
		return;
	actor = vmpin_actor_of(task, mm, pool);
	if (!actor) {
		vmpin_quota_detail_lost(pool->account);
		return;
	}
	vmpin_counted_put(holders->top[i].actor);
	holders->top[i].actor = actor;
	holders->top[i].bytes = bytes;
	for (; i && holders->top[i].bytes > holders->top[i - 1].bytes; i--)
		swap(holders->top[i], holders->top[i - 1]);
}

void vmpin_holders_put(const struct vmpin_holders *holders)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(holders->top); i++)
		vmpin_counted_put(holders->top[i].actor);
}
