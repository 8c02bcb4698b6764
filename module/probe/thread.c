// SPDX-License-Identifier: GPL-2.0
/* The table of threads' notes: a module cannot add a field to task_struct. */
#include <linux/hashtable.h>

#include "base/counted.h"
#include "probe/thread.h"

static DEFINE_HASHTABLE(threads, 12);
static DEFINE_SPINLOCK(threads_lock);

struct vmpin_thread *vmpin_thread_of(const struct task_struct *task)
{
	struct vmpin_thread *thread;

	hash_for_each_possible_rcu(threads, thread, node, (unsigned long)task)
		if (thread->task == task)
			break;
	return thread;
}

struct vmpin_thread *vmpin_thread_find(void)
{
	struct vmpin_thread *thread;

	if (!in_task())
		return NULL;
	rcu_read_lock();
	thread = vmpin_thread_of(current);
	rcu_read_unlock();
	return thread;
}

struct vmpin_thread *vmpin_thread_make(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_pool *pool;
	unsigned long flags;

	if (thread || !in_task() || (current->flags & PF_EXITING) ||
	    vmpin_is_blind(VMPIN_BLIND_TO_ENDS))
		return thread;

	pool = vmpin_quota_pool(VMPIN_POOL_TASKS);
	thread = vmpin_quota_alloc(pool, sizeof(*thread));
	if (!thread) {
		vmpin_quota_detail_lost(pool->account);
		return NULL;
	}
	thread->task = current;
	spin_lock_irqsave(&threads_lock, flags);
	hash_add_rcu(threads, &thread->node, (unsigned long)current);
	spin_unlock_irqrestore(&threads_lock, flags);
	return thread;
}

bool vmpin_thread_seems_in_handler(const struct vmpin_thread *thread)
{
	struct task_struct *task = thread->task;

	return sigismember(&task->blocked, thread->fault.signal) ||
	       user_stack_pointer(task_pt_regs(task)) - task->sas_ss_sp < task->sas_ss_size;
}

/* A handler with SA_NODEFER leaves no sign but that its frames lie below those of the fault. */
bool vmpin_thread_may_be_in_handler(const struct vmpin_thread *thread)
{
	return thread && thread->fault.signal &&
	       (vmpin_thread_seems_in_handler(thread) ||
		user_stack_pointer(task_pt_regs(thread->task)) < thread->fault.regs.sp);
}

static void destroy(struct vmpin_thread *thread)
{
	unsigned long flags;

	spin_lock_irqsave(&threads_lock, flags);
	hash_del_rcu(&thread->node);
	spin_unlock_irqrestore(&threads_lock, flags);
	vmpin_counted_put(thread->caught.sample);
	vmpin_quota_free_rcu(&thread->rcu);
}

void vmpin_thread_forget(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread)
		destroy(thread);
}

void vmpin_thread_uninit(void)
{
	struct vmpin_thread *thread;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(threads, bucket, next, thread, node)
		destroy(thread);
}
