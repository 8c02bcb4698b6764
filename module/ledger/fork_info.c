// SPDX-License-Identifier: GPL-2.0
/* Remember forks among threads: the child gets one thread, but the locks and queues of all. */
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "ledger/fork_info.h"
#include "ledger/space.h"

static void hold(const void *object)
{
	vmpin_counted_get(((const struct vmpin_fork_info *)object)->site);
}

static void release(const void *object)
{
	vmpin_counted_put(((const struct vmpin_fork_info *)object)->site);
}

static const struct vmpin_counted_ops fork_info_ops = { .hold = hold, .release = release };

static const struct vmpin_fork_info *describe_fork(unsigned int threads)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_fork_info fork_info = { .threads = threads, .forker = task_pid_vnr(current) };
	const struct vmpin_fork_info *kept;

	/* A space caches the image for the next fork. */
	vmpin_space_current();
	fork_info.site = vmpin_site_capture(pool, NULL, 0);
	kept = vmpin_counted_intern(pool, &fork_info, sizeof(fork_info), &fork_info_ops);
	if (!kept)
		vmpin_quota_detail_lost(pool->account);
	release(&fork_info);
	return kept;
}

void vmpin_fork_info_save(struct mm_struct *mm)
{
	unsigned int threads = atomic_read(&current->signal->live);
	/* A parent with one thread passes on the fork that cost it the others. */
	const struct vmpin_fork_info *fork_info = threads > 1 ? describe_fork(threads) :
								vmpin_fork_info_get(current->mm);
	struct vmpin_space *space;

	if (!fork_info)
		return;
	space = vmpin_space_make(mm, vmpin_quota_account(current_real_cred()));
	if (!space) {
		vmpin_counted_put(fork_info);
		return;
	}
	/* A query can already reach the child. Pairs with vmpin_fork_info_get(). */
	smp_store_release(&space->fork_info, fork_info);
}

const struct vmpin_fork_info *vmpin_fork_info_get(const struct mm_struct *mm)
{
	const struct vmpin_space *space = vmpin_space_find(mm);

	/* Pairs with vmpin_fork_info_save(). */
	return space ? vmpin_counted_get(smp_load_acquire(&space->fork_info)) : NULL;
}

void vmpin_fork_info_count_thread(const struct mm_struct *mm)
{
	struct vmpin_space *space = vmpin_space_find(mm);

	if (space)
		atomic_long_inc(&space->threads_started);
}

unsigned long vmpin_fork_info_threads_since(const struct mm_struct *mm)
{
	const struct vmpin_space *space = vmpin_space_find(mm);

	return space ? atomic_long_read(&space->threads_started) : 0;
}
