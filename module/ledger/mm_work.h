/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_MM_WORK_H
#define _VMPIN_LEDGER_MM_WORK_H

#include "base/budget.h"
#include "ledger/space.h"

/* Work that needs an address space's mappings to stand still. It is done in steps that do not sleep. */
struct vmpin_mm_work {
	/* Returns -EAGAIN if there is more to do, and -EBUSY to be called again later. */
	int (*step)(struct vmpin_mm_work *item, struct mm_struct *mm, struct vmpin_budget *budget);
	/* Called once, with the last step's result or with why there was none. May free the visit. */
	void (*end)(struct vmpin_mm_work *item, int err);
	struct vmpin_account *account;
	struct list_head node;
};

/* The caller holds a user of @mm. With @now, and so no spinlock held, it may take the first step. */
void vmpin_mm_work_start(struct vmpin_mm_work *item, struct mm_struct *mm, bool now);
/* Waits, a second at most, until a user has none left; until nobody has, for NULL. */
void vmpin_mm_work_wait(struct vmpin_account *account);

/* At the mm's end: sends the worker away, and takes the steps that one budget allows. */
void vmpin_mm_work_finish(struct vmpin_space *space);
/* After that. Sleeps. */
void vmpin_mm_work_cancel_all(struct vmpin_space *space);

/* No step is taken any more. Before the probe on an mm's end goes. */
void vmpin_mm_work_stop(void);

#endif
