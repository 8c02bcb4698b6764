/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_FRAMES_H
#define _VMPIN_FRAMES_H

#include "vma.h"

/* The page frames that a range had when it was pinned, from its first page on. */
struct vmpin_frames {
	struct vmpin_chunk *first, *last;
	unsigned long pages;
};

struct vmpin_staleness {
	unsigned long same;			/* pages */
	unsigned long replaced, first_replaced;
	unsigned long unmapped, first_unmapped;
};

/*
 * Appends the frames now mapped in the @pages pages at @start, reading about @budget entries at
 * most. -EAGAIN if there are more, -ENOMEM if they do not fit. Does not sleep.
 */
int vmpin_frames_note(struct vmpin_frames *frames, struct vmpin_pool *pool, struct mm_struct *mm,
		      unsigned long start, unsigned long pages, unsigned long budget);

/* Compares them with what is mapped now. Only where nothing is, @cursor walks the VMAs. */
int vmpin_frames_compare(const struct vmpin_frames *frames, struct vmpin_cursor *cursor,
			 unsigned long start, struct vmpin_staleness *result);

void vmpin_frames_free(struct vmpin_frames *frames);

#endif
