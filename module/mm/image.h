/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_IMAGE_H
#define _VMPIN_MM_IMAGE_H

#include "mm/vma.h"

struct vmpin_code {
	unsigned long start, end;
	u64 offset;
	const struct vmpin_file *file;
};

/* Where a process had its code: what turns its addresses into symbols once it has gone. */
struct vmpin_image {
	unsigned long count;
	const char *command;		/* the start of its arguments, counted; or NULL */
	struct vmpin_code code[];	/* by address */
};

/* Adds mappings to an image, under the mmap lock. Set the first four members, and zero the rest. */
struct vmpin_image_draft {
	struct mm_struct *mm;
	struct vmpin_pool *pool;
	struct vmpin_budget *budget;	/* NULL if the caller may sleep */
	const struct vmpin_image *base;	/* may be NULL */

	struct vmpin_image *copy;	/* made at the first change */
	unsigned int capacity;
	struct vmpin_file_buffer *buffer;
	unsigned long known_start, known_end;
	unsigned int left;		/* the mappings that are still to be searched */
	int err;
};

/* Adds the code at @addr, if there is any. */
void vmpin_image_add_at(struct vmpin_image_draft *draft, unsigned long addr);
/*
 * Adds the code among the next *@left mappings from @addr on, and counts *@left down. Returns where
 * to go on, or 0 at the end of the address space.
 */
unsigned long vmpin_image_add_from(struct vmpin_image_draft *draft, unsigned long addr,
				   unsigned int *left);
/* A counted object, or NULL without memory. */
const struct vmpin_image *vmpin_image_finish(struct vmpin_image_draft *draft);

/* All the code of @mm, as a counted object or an ERR_PTR. Waits @patience jiffies for the lock. */
const struct vmpin_image *vmpin_image_take(struct mm_struct *mm, unsigned long timeout,
					   struct vmpin_pool *pool);

bool vmpin_image_overlaps(const struct vmpin_image *image, unsigned long start, unsigned long end);

#endif
