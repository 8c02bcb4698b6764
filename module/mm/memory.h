/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_MEMORY_H
#define _VMPIN_MM_MEMORY_H

#include <linux/mm_types.h>

/* Several reads of one mm. Set @mm, which must be locked unless it is the current one. */
struct vmpin_memory {
	struct mm_struct *mm;
	unsigned int walks;		/* of the page tables, so far */
	struct {
		unsigned long number;
		struct page *page;	/* NULL if it cannot be read, like the first page */
	} recent[32];
};

/* Reads only anonymous pages that are present, and works in an interrupt. */
bool vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr, void *to, size_t size);
void vmpin_memory_end(struct vmpin_memory *memory);

bool vmpin_memory_read_once(struct mm_struct *mm, unsigned long addr, void *to, size_t size);

#endif
