/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_SCAN_H
#define _VMPIN_MM_SCAN_H

#include "mm/vma.h"

struct vmpin_pinned {
	unsigned long start, end;
	u32 flags;			/* enum vmpin_pinned_flags */
};

/* Called with interrupts off. An errno pauses the scan, which offers the range again later. */
typedef int (*vmpin_scan_sink)(const struct vmpin_pinned *range, void *context);

struct vmpin_scan {
	vmpin_scan_sink sink;
	void *context;
	struct vmpin_pinned run;	/* still growing */
	unsigned int work;		/* done under this hold of the lock */
};

/* Finds the pinned pages in the cursor's range. Call it again to go on after a pause. */
int vmpin_scan_run(struct vmpin_scan *scan, struct vmpin_cursor *cursor);
/* Its parts, for another walk: a visitor whose context is the scan, and the end. */
int vmpin_scan_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context);
int vmpin_scan_flush(struct vmpin_scan *scan);

/* For a frame that @vma maps, with interrupts off. */
bool vmpin_scan_is_pinned(unsigned long pfn, const struct vm_area_struct *vma);

/* True only where it is certain. The frame may have been freed, or be anybody's. */
bool vmpin_scan_has_no_pin(unsigned long pfn);
/* The kernel's own count of pins on pages. */
unsigned long vmpin_scan_node_pins(void);

#endif
