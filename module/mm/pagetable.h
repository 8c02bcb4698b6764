/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_PAGETABLE_H
#define _VMPIN_MM_PAGETABLE_H

#include <linux/mm.h>

enum vmpin_table_kind {
	VMPIN_TABLE_EMPTY,	/* nothing is mapped */
	VMPIN_TABLE_AWAY,	/* swapped out, migrating or splitting */
	VMPIN_TABLE_HUGE,	/* consecutive frames, from @pfn */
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
 * Needs interrupts off. As in the fast path of get_user_pages(), that keeps the current mm's tables
 * from being freed. It does not keep another's, whose flush may send this CPU no interrupt: read
 * those only within a VMA, after vmpin_table_try_hold(). Entries can change at any time.
 */
void vmpin_table_find(struct vmpin_table *table, struct mm_struct *mm, unsigned long addr,
		      unsigned long end);

/* Under the mmap lock: keeps the tables that map @vma. False if that would have to wait. */
bool vmpin_table_try_hold(const struct vm_area_struct *vma);
void vmpin_table_release(const struct vm_area_struct *vma);

/*
 * With the tables held: whether nothing at all is mapped at @addr. A walk without locks also sees
 * the moments in which an entry is cleared only to be set again.
 */
bool vmpin_table_confirm_empty(const struct vm_area_struct *vma, unsigned long addr);

/* A reference to the anonymous page at @addr, or NULL. Never faults. Another's mm must be locked. */
struct page *vmpin_table_get_page(struct mm_struct *mm, unsigned long addr);

#endif
