/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_MEMORY_H
#define _VMPIN_MM_MEMORY_H

#include <linux/mm_types.h>

/* Caches pages across several reads of one mm. Set @mm, and lock it unless it is the current mm. */
struct vmpin_memory {
	struct mm_struct *mm;
	unsigned int walks;		/* page-table walks so far */
	struct {
		unsigned long number;
		struct page *page;	/* NULL if unreadable, as page 0 is */
	} recent[32];
};

/* Read only anonymous pages that are present. This works in an interrupt. */
bool vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr, void *to, size_t size);
void vmpin_memory_end(struct vmpin_memory *memory);

bool vmpin_memory_read_once(struct mm_struct *mm, unsigned long addr, void *to, size_t size);

#endif
