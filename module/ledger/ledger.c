// SPDX-License-Identifier: GPL-2.0
/* What concerns all the parts of a space at once. */
#include "base/counted.h"
#include "ledger/hole.h"
#include "ledger/ledger.h"
#include "ledger/mark.h"
#include "ledger/orphan.h"
#include "ledger/site.h"
#include "ledger/visit.h"

void vmpin_ledger_unmap(struct vmpin_space *space, unsigned long start, unsigned long end)
{
	const struct vmpin_image *outdated = NULL;
	unsigned long flags;

	spin_lock_irqsave(&space->lock, flags);
	vmpin_mark_erase(space, start, end);
	/* From here on, that nothing is mapped there is the process's own doing. */
	vmpin_hole_erase(space, start, end);
	if (space->image && vmpin_image_overlaps(space->image, start, end)) {
		swap(space->image, outdated);
		space->sweep = (struct vmpin_sweep){};
	}
	spin_unlock_irqrestore(&space->lock, flags);
	vmpin_counted_put(outdated);
}

/* Only the release of a pin can still reach the space, under RCU. */
static void bury(struct work_struct *work)
{
	struct vmpin_space *space = container_of(work, struct vmpin_space, burial);

	vmpin_orphan_remove(space);
	vmpin_pin_forget_all(space);
	vmpin_counted_put(space->histories);
	vmpin_counted_put(space->pinner);
	vmpin_quota_free_rcu(&space->rcu);
}

static void tear_down(struct work_struct *work)
{
	struct vmpin_space *space = container_of(work, struct vmpin_space, teardown);

	vmpin_visit_cancel_all(space);
	vmpin_mark_forget_all(space);
	vmpin_counted_put(space->birth);
	vmpin_counted_put(space->holes);
	vmpin_counted_put(space->bequest);
	vmpin_counted_put(space->image);
	vmpin_quota_free(space->failed_pins);
	if (refcount_dec_and_test(&space->users))
		bury(&space->burial);
}

void vmpin_ledger_end(struct vmpin_space *space)
{
	vmpin_visit_last(space);
	vmpin_space_unlink(space);
	INIT_WORK(&space->teardown, tear_down);
	INIT_WORK(&space->burial, bury);
	refcount_set(&space->users, 1);
	vmpin_orphan_add(space);
	queue_work(vmpin_worker, &space->teardown);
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
