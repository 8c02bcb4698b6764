// SPDX-License-Identifier: GPL-2.0
/* Who marked a range MADV_DONTFORK. */
#include "base/counted.h"
#include "ledger/mark.h"
#include "ledger/site.h"

static void purge(struct vmpin_space *space)
{
	bool more;

	do {
		spin_lock_irq(&space->lock);
		more = vmpin_ranges_purge(&space->marks);
		spin_unlock_irq(&space->lock);
		cond_resched();
	} while (more);
}

static void purge_in_worker(struct work_struct *work)
{
	purge(container_of(work, struct vmpin_space, purge));
}

static void changed(struct vmpin_space *space, int err)
{
	lockdep_assert_held(&space->lock);
	space->version++;
	if (err)
		vmpin_quota_detail_lost(vmpin_quota_pool_of(space)->account);
	if (!space->marks.doomed_end)
		return;
	if (!space->purge.func)
		INIT_WORK(&space->purge, purge_in_worker);
	queue_work(vmpin_worker, &space->purge);
}

void vmpin_mark_set(unsigned long start, unsigned long end)
{
	struct vmpin_pool *pool = vmpin_quota_pool(VMPIN_POOL_STATE);
	struct vmpin_space *space = vmpin_space_current();
	struct vmpin_range mark = { start, end };
	unsigned long flags;

	if (!space)
		return;
	mark.value = vmpin_site_capture(pool, NULL, 0);
	spin_lock_irqsave(&space->lock, flags);
	changed(space, vmpin_ranges_set(&space->marks, pool, &mark));
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(mark.value);
}

void vmpin_mark_erase(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	if (interval_tree_iter_first(&space->marks.root, start, end - 1))
		changed(space, vmpin_ranges_erase(&space->marks, start, end));
}

bool vmpin_mark_find(struct vmpin_space *space, unsigned long start, unsigned long end,
		     struct vmpin_range *mark)
{
	unsigned long flags;
	bool any;

	spin_lock_irqsave(&space->lock, flags);
	any = vmpin_ranges_find(&space->marks, start, end, mark);
	spin_unlock_irqrestore(&space->lock, flags);
	return any;
}

void vmpin_mark_forget_all(struct vmpin_space *space)
{
	if (space->purge.func)
		cancel_work_sync(&space->purge);
	space->marks.doomed_start = 0;
	space->marks.doomed_end = ULONG_MAX;
	purge(space);
}
