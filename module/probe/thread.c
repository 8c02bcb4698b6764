// SPDX-License-Identifier: GPL-2.0
/* Keep per-thread state in a table, because a module cannot add a field to task_struct. */
#include "base/bucket.h"
#include "base/counted.h"
#include "probe/thread.h"

static struct vmpin_bucket threads[1 << 12];

struct vmpin_thread *vmpin_thread_of(const struct task_struct *task)
{
	struct vmpin_thread *thread;

	hlist_for_each_entry_rcu(thread, &vmpin_bucket_of(threads, task)->head, node)
		if (thread->task == task)
			break;
	return thread;
}

struct vmpin_thread *vmpin_thread_find(void)
{
	struct vmpin_thread *thread;

	if (!in_task())
		return NULL;
	/* Unlike rcu_read_lock(), this is inline on every kernel. */
	rcu_read_lock_sched();
	thread = vmpin_thread_of(current);
	rcu_read_unlock_sched();
	return thread;
}

struct vmpin_thread *vmpin_thread_make(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();
	struct vmpin_bucket *bucket;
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
	bucket = vmpin_bucket_of(threads, current);
	spin_lock_irqsave(&bucket->lock, flags);
	hlist_add_head_rcu(&thread->node, &bucket->head);
	spin_unlock_irqrestore(&bucket->lock, flags);
	return thread;
}

bool vmpin_thread_take_spare(int most)
{
	struct vmpin_thread *thread = vmpin_thread_make();

	if (!thread)
		return false;
	if (!thread->spares.count)
		thread->spares.account = vmpin_quota_account(current_real_cred());
	if (!atomic_add_unless(&thread->spares.account->spares, 1, most))
		return false;
	thread->spares.count++;
	return true;
}

void vmpin_thread_give_spare(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread && thread->spares.count) {
		thread->spares.count--;
		atomic_dec(&thread->spares.account->spares);
	}
}

static void destroy(struct vmpin_thread *thread)
{
	struct vmpin_bucket *bucket = vmpin_bucket_of(threads, thread->task);
	unsigned long flags;

	spin_lock_irqsave(&bucket->lock, flags);
	hlist_del_rcu(&thread->node);
	spin_unlock_irqrestore(&bucket->lock, flags);
	/* The thread has exited inside a probed function. */
	if (thread->spares.count)
		atomic_sub(thread->spares.count, &thread->spares.account->spares);
	vmpin_counted_put(thread->caught.sample);
	vmpin_quota_free_rcu(&thread->rcu);
}

void vmpin_thread_forget(void)
{
	struct vmpin_thread *thread = vmpin_thread_find();

	if (thread)
		destroy(thread);
}

void __init vmpin_thread_init(void)
{
	vmpin_bucket_init_all(threads);
}

void vmpin_thread_uninit(void)
{
	struct vmpin_bucket *bucket;
	struct vmpin_thread *thread;
	struct hlist_node *next;

	vmpin_bucket_for_each(bucket, threads)
		hlist_for_each_entry_safe(thread, next, &bucket->head, node)
			destroy(thread);
}
