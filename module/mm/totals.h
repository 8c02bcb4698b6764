/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_TOTALS_H
#define _VMPIN_MM_TOTALS_H

#include "mm/scan.h"

/* A counted object. See enum vmpin_census_attr. */
struct vmpin_totals {
	u64 hidden_bytes, hidden_ranges, charge, huge_pinned, huge_page_size;
	u64 anonymous, guards, files;
	struct vmpin_vma typical_file;
	struct vmpin_vma largest[3];	/* largest first; empty entries last */
	bool complete;

	/* The members below are used only during the count. */
	unsigned long next;
	struct vmpin_file_buffer *buffer;
	struct vmpin_scan scan;
	unsigned long scanned_page_size;
	/* A majority vote among the folders of mapped files. The dentry is only compared. */
	const struct dentry *folder;
	unsigned long lead, named_at;
};

struct vmpin_totals *vmpin_totals_new(struct vmpin_pool *pool);
/* Under the mmap lock, count as many VMAs as @budget allows. Return as vmpin_vma_slice() does. */
int vmpin_totals_step(struct vmpin_totals *totals, struct mm_struct *mm, struct vmpin_budget *budget);
/* Count all VMAs, and return the totals or an ERR_PTR. This sleeps. */
const struct vmpin_totals *vmpin_totals_take(struct mm_struct *mm, unsigned long timeout,
					     struct vmpin_pool *pool);

#endif
