/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_VMA_H
#define _VMPIN_MM_VMA_H

#include "mm/file.h"

struct vmpin_vma {
	unsigned long start, end;
	u64 offset;
	u64 flags;			/* VMPIN_VM() */
	unsigned long huge_page_size;
	const struct vmpin_file *file;
};

/* A position in an address space, which survives dropping the mmap lock. */
struct vmpin_cursor {
	struct mm_struct *mm;		/* the caller keeps its end away */
	unsigned long addr, end;
	unsigned long timeout;		/* jiffies, each time that the lock is taken */
	unsigned long waited;		/* in all; several times the patience ends the waiting */
};

#define VMPIN_CURSOR(mm_, timeout_) \
	((struct vmpin_cursor){ .mm = (mm_), .end = ULONG_MAX, .timeout = (timeout_) })

/* A visitor has moved the cursor itself, and wants the lock dropped before it goes on. */
#define VMPIN_VMA_YIELD		1
/* The same, because some other lock is taken. */
#define VMPIN_VMA_BLOCKED	2

/* Returns 0 to go to the next VMA, one of the above, or an errno that ends the walk. */
typedef int (*vmpin_vma_visitor)(struct vm_area_struct *vma, struct vmpin_cursor *cursor,
				 void *context);

/* Visits every VMA in the range, holding the lock for a slice at a time. */
int vmpin_vma_walk(struct vmpin_cursor *cursor, vmpin_vma_visitor visit, void *context);
/*
 * Visits VMAs under the mmap lock, for as long as @budget lasts. Returns -EAGAIN if there are more,
 * and -EBUSY if the visitor was blocked.
 */
int vmpin_vma_slice(struct vmpin_cursor *cursor, struct vmpin_budget *budget,
		    vmpin_vma_visitor visit, void *context);

u64 vmpin_vma_flags(const struct vm_area_struct *vma);
/* @to->file points into @buffer. */
void vmpin_vma_describe(struct vmpin_vma *to, struct vm_area_struct *vma,
			struct vmpin_file_buffer *buffer);
/* The same with a shared file, for vmpin_counted_put(). */
int vmpin_vma_keep(struct vmpin_vma *to, struct vm_area_struct *vma,
		   struct vmpin_file_buffer *buffer, struct vmpin_pool *pool);

void vmpin_vma_init(void);

#endif
