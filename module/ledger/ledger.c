// SPDX-License-Identifier: GPL-2.0
/* Operations that concern all the parts of a space: unmapping, and the end of the mm. */
#include "base/counted.h"
#include "ledger/hole.h"
#include "ledger/ledger.h"
#include "ledger/mark.h"
#include "ledger/mm_work.h"
#include "ledger/orphan.h"
#include "ledger/site.h"

bool vmpin_ledger_will_change(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	const struct vmpin_image *outdated = NULL;
	unsigned long flags;
	bool any;

	spin_lock_irqsave(&space->lock, flags);
	any = vmpin_ranges_first(&space->marks, start, end) ||
	      (vmpin_hole_any(space) && vmpin_hole_overlaps(space, start, end));
	if (space->image && vmpin_image_overlaps(space->image, start, end)) {
		swap(space->image, outdated);
		space->sweep = (struct vmpin_sweep){};
	}
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(outdated);
	return any;
}

void vmpin_ledger_unmapped(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	/* Another thread may have mapped and marked the range again, so the mappings decide. */
	if (!vmpin_ranges_empty(&space->marks))
		vmpin_mark_sync_soon(start, end, true);
	/* From now on the range is empty because of the process itself, not because of a fork. */
	vmpin_hole_erase(space, start, end);
}

/* Only the release of a pin can still reach the space, under RCU. */
static void free_space(struct work_struct *work)
{
	struct vmpin_space *space = container_of(work, struct vmpin_space, free_work);

	vmpin_orphan_remove(space);
	vmpin_pin_forget_all(space);
	vmpin_counted_put(space->histories);
	vmpin_counted_put(space->pinned_by);
	vmpin_quota_free_rcu(&space->rcu);
}

/* Drop everything that does not concern pins. */
static void forget_mappings(struct vmpin_space *space)
{
	vmpin_ranges_clear(&space->marks);
	vmpin_hole_forget_all(space);
	vmpin_counted_put(space->fork_info);
	vmpin_counted_put(space->image);
	vmpin_quota_free(space->failed_pins);
}

static void tear_down(struct work_struct *work)
{
	struct vmpin_space *space = container_of(work, struct vmpin_space, teardown);

	vmpin_mm_work_cancel_all(space);
	forget_mappings(space);
	if (refcount_dec_and_test(&space->users))
		free_space(&space->free_work);
}

void vmpin_ledger_end(struct vmpin_space *space)
{
	vmpin_mm_work_finish(space);
	vmpin_space_unlink(space);
	/* Most processes never pin, so their exits need not wake the shared worker. */
	if (!space->pinned_by && !space->histories && !space->last_pin_id &&
	    list_empty(&space->mm_work)) {
		forget_mappings(space);
		vmpin_quota_free_rcu(&space->rcu);
		return;
	}
	INIT_WORK(&space->teardown, tear_down);
	INIT_WORK(&space->free_work, free_space);
	refcount_set(&space->users, 1);
	vmpin_orphan_add(space);
	queue_work(vmpin_worker, &space->teardown);
}

void __init vmpin_ledger_init(void)
{
	vmpin_space_init();
	vmpin_pin_init();
}

void vmpin_ledger_uninit(void)
{
	struct vmpin_space *orphan;
	unsigned long id = 0;

	vmpin_space_for_each(vmpin_ledger_end);
	while ((orphan = vmpin_orphan_next(&id))) {
		vmpin_pin_forget_all(orphan);
		vmpin_space_put(orphan);
	}
	drain_workqueue(vmpin_worker);
}
