/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_PAGETABLE_H
#define _VMPIN_MM_PAGETABLE_H

#include <linux/mm.h>

enum vmpin_table_kind {
	VMPIN_TABLE_EMPTY,	/* nothing is mapped */
	VMPIN_TABLE_AWAY,	/* swapped out, migrating or splitting */
	VMPIN_TABLE_HUGE,	/* a huge page: consecutive pfns, from @pfn */
	VMPIN_TABLE_PTES,	/* one entry a page, from @ptes */
};

/* Describes the page-table entry that maps the addresses from a given address up to @end. */
struct vmpin_table {
	enum vmpin_table_kind kind;
	unsigned long end;
	unsigned long pfn;
	pte_t *ptes;
	pmd_t *pmdp;
	pmd_t pmd;
};

/*
 * Call with interrupts off. As in the fast path of get_user_pages(), that keeps the current mm's
 * tables from being freed. Another mm's flush may send this CPU no interrupt, so read another mm's
 * tables only within a VMA, after vmpin_table_try_hold(). Entries can change at any time.
 */
void vmpin_table_find(struct vmpin_table *table, struct mm_struct *mm, unsigned long addr,
		      unsigned long end);

/* Under the mmap lock, keep @vma's tables from being freed. Return false instead of waiting. */
bool vmpin_table_try_hold(const struct vm_area_struct *vma);
void vmpin_table_release(const struct vm_area_struct *vma);

/*
 * Tell whether nothing is mapped at @addr, with the tables held. This takes the entry's lock,
 * because a lockless walk also sees an entry that is cleared only to be set again.
 */
bool vmpin_table_confirm_empty(const struct vm_area_struct *vma, unsigned long addr);

/* Return a reference to the anonymous page at @addr, or NULL. Lock @mm unless it is current. */
struct page *vmpin_table_get_page(struct mm_struct *mm, unsigned long addr);

#endif
