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
	struct mm_struct *mm;		/* the caller keeps the mm from being torn down */
	unsigned long addr, end;
	unsigned long timeout;		/* jiffies to wait, each time that the lock is taken */
	unsigned long waited;		/* total jiffies; LONG_WAITS timeouts end all waiting */
};

#define VMPIN_CURSOR(mm_, timeout_) \
	((struct vmpin_cursor){ .mm = (mm_), .end = ULONG_MAX, .timeout = (timeout_) })

/* The visitor has moved the cursor itself, and wants the mmap lock dropped before the next call. */
#define VMPIN_VMA_YIELD		1
/* The visitor yields in the same way, because another lock is taken. */
#define VMPIN_VMA_BLOCKED	2

/* A visitor returns 0 for the next VMA, YIELD, BLOCKED, or an errno that ends the walk. */
typedef int (*vmpin_vma_visitor)(struct vm_area_struct *vma, struct vmpin_cursor *cursor,
				 void *context);

/* Visit every VMA in the cursor's range, holding the mmap lock for one slice at a time. */
int vmpin_vma_walk(struct vmpin_cursor *cursor, vmpin_vma_visitor visit, void *context);
/*
 * Visit VMAs under the mmap lock, for as long as @budget lasts. Return -EAGAIN if more VMAs remain,
 * and -EBUSY if the visitor was blocked.
 */
int vmpin_vma_slice(struct vmpin_cursor *cursor, struct vmpin_budget *budget,
		    vmpin_vma_visitor visit, void *context);

u64 vmpin_vma_flags(const struct vm_area_struct *vma);
/* @to->file points into @buffer. */
void vmpin_vma_describe(struct vmpin_vma *to, struct vm_area_struct *vma,
			struct vmpin_file_buffer *buffer);
/* Describe @vma with a counted copy of its file. Drop @to->file with vmpin_counted_put(). */
int vmpin_vma_keep(struct vmpin_vma *to, struct vm_area_struct *vma,
		   struct vmpin_file_buffer *buffer, struct vmpin_pool *pool);

void vmpin_vma_init(void);

#endif
