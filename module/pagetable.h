/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PAGETABLE_H
#define _VMPIN_PAGETABLE_H

#include <linux/mm.h>

enum vmpin_table_kind {
	VMPIN_TABLE_EMPTY,	/* nothing is mapped */
	VMPIN_TABLE_AWAY,	/* swapped out, migrating or splitting */
	VMPIN_TABLE_FRAMES,	/* consecutive frames, from @pfn */
	VMPIN_TABLE_PTES,	/* one entry a page, from @ptes */
};

/* What maps the addresses from a given one up to @end. */
struct vmpin_table {
	enum vmpin_table_kind kind;
	unsigned long end;
	unsigned long pfn;
	pte_t *ptes;
	pmd_t *pmdp;
	pmd_t pmd;
};

/*
 * Needs a user of @mm and interrupts off, and no lock. As in the fast path of get_user_pages(),
 * that keeps the tables from being freed; their entries can change at any time.
 */
void vmpin_table_find(struct vmpin_table *table, struct mm_struct *mm, unsigned long addr,
		      unsigned long end);

/*
 * Under the mmap lock: whether nothing at all is mapped at @addr. A walk without locks also sees
 * the moments in which an entry is cleared only to be set again.
 */
bool vmpin_table_confirm_empty(struct mm_struct *mm, unsigned long addr);

/* A reference to the anonymous page that is at @addr right now, or NULL. Never faults. */
struct page *vmpin_table_get_page(struct mm_struct *mm, unsigned long addr);

#endif
