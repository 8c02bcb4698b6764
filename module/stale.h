/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_STALE_H
#define _VMPIN_STALE_H

#include "frames.h"
#include "vma.h"

struct vmpin_staleness {
	unsigned long same;			/* pages */
	unsigned long replaced, first_replaced;
	unsigned long unmapped, first_unmapped;
};

/* Compares @frames with what is mapped at @start now. After an error, @result covers a part. */
int vmpin_stale_compare(const struct vmpin_frames *frames, struct vmpin_cursor *cursor,
			unsigned long start, struct vmpin_staleness *result);

#endif
