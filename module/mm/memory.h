/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_MEMORY_H
#define _VMPIN_MM_MEMORY_H

#include <linux/mm.h>

/* Caches pages across several reads of one mm. Set @mm, and lock it unless it is the current mm. */
struct vmpin_memory {
	struct mm_struct *mm;
	unsigned int walks;		/* page-table walks so far */
	struct vmpin_memory_page {
		unsigned long number;
		const void *data;	/* NULL if unreadable, as page 0 is */
	} recent[32];
};

static __always_inline struct vmpin_memory_page *vmpin_memory_slot(struct vmpin_memory *memory,
								   unsigned long addr)
{
	return &memory->recent[(addr >> PAGE_SHIFT) % ARRAY_SIZE(memory->recent)];
}

bool __vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr, void *to, size_t size);

/* Read only anonymous pages that are present. This works in an interrupt. */
static __always_inline bool vmpin_memory_read(struct vmpin_memory *memory, unsigned long addr,
					      void *to, size_t size)
{
	const struct vmpin_memory_page *slot = vmpin_memory_slot(memory, addr);

	if (!__builtin_constant_p(size) || slot->number != addr >> PAGE_SHIFT || !slot->data ||
	    size > PAGE_SIZE - offset_in_page(addr))
		return __vmpin_memory_read(memory, addr, to, size);
	memcpy(to, slot->data + offset_in_page(addr), size);
	return true;
}

void vmpin_memory_end(struct vmpin_memory *memory);

bool vmpin_memory_read_once(struct mm_struct *mm, unsigned long addr, void *to, size_t size);

#endif
