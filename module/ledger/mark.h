/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_MARK_H
#define _VMPIN_LEDGER_MARK_H

#include "ledger/space.h"
#include "mm/vma.h"

/* A mark describes a range that is hidden from fork. Equal marks share one counted object. */
struct vmpin_mark {
	const struct vmpin_site *site;
	struct vmpin_vma vma;		/* without a range; the offset is that of address 0 */
	u32 advised;			/* madvise() was seen to hide the range */
	u32 synced;			/* @vma is known, and the range's pins are in hidden_pins */
};

/* Record that the current task has marked this range MADV_DONTFORK. */
void vmpin_mark_set(unsigned long start, unsigned long end);
void vmpin_mark_erase(struct vmpin_space *space, unsigned long start, unsigned long end);
/* Copy marks after mremap() has put the mapping of @from at @to, whose length may differ. */
void vmpin_mark_copy(struct vmpin_space *space, const struct vmpin_range *from,
		     const struct vmpin_range *to);

/*
 * Under the mmap lock, make the marks in the cursor's range agree with the mappings, for as long as
 * @budget lasts. Return as vmpin_vma_slice() does.
 */
int vmpin_mark_sync(struct vmpin_cursor *cursor, struct vmpin_pool *pool,
		    struct vmpin_budget *budget);
/* Sync the current task's marks as mm work. @now is as for vmpin_mm_work_start(). */
void vmpin_mark_sync_soon(unsigned long start, unsigned long end, bool now);

/* Find the first mark that ends above @addr. The value is a reference to a struct vmpin_mark. */
bool vmpin_mark_find(struct vmpin_space *space, unsigned long addr, struct vmpin_range *mark);

#endif
