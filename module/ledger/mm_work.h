/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_MM_WORK_H
#define _VMPIN_LEDGER_MM_WORK_H

#include "base/budget.h"
#include "ledger/space.h"

/* An item of work that needs an mm's mappings to stay fixed. Its steps do not sleep. */
struct vmpin_mm_work {
	/* Return -EAGAIN if there is more to do, and -EBUSY to be called again later. */
	int (*step)(struct vmpin_mm_work *item, struct mm_struct *mm, struct vmpin_budget *budget);
	/* Called once, with the last step's result or why the work ended. May free the item. */
	void (*end)(struct vmpin_mm_work *item, int err);
	struct vmpin_account *account;
	struct list_head node;
};

/* The caller holds a user of @mm. With @now, it holds no spinlock and takes the first step. */
void vmpin_mm_work_start(struct vmpin_mm_work *item, struct mm_struct *mm, bool now);
/* Wait, a second at most, until @account has no work left, or for NULL until nobody has. */
void vmpin_mm_work_wait(struct vmpin_account *account);

/* Call at the mm's end. Take the work from the worker, and do the steps that one budget allows. */
void vmpin_mm_work_finish(struct vmpin_space *space);
/* Cancel the items that vmpin_mm_work_finish() has left. This sleeps. */
void vmpin_mm_work_cancel_all(struct vmpin_space *space);

/* Stop taking steps. Call before the probe on exit_mmap() is detached. */
void vmpin_mm_work_stop(void);

#endif
