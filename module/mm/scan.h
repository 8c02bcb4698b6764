/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_SCAN_H
#define _VMPIN_MM_SCAN_H

#include "mm/vma.h"

struct vmpin_pinned {
	unsigned long start, end;
	u32 flags;			/* enum vmpin_pinned_flags */
};

/* A sink runs with interrupts off. After an errno, the scan offers the range again later. */
typedef int (*vmpin_scan_sink)(const struct vmpin_pinned *range, void *context);

struct vmpin_scan {
	vmpin_scan_sink sink;
	void *context;
	struct vmpin_pinned run;	/* the range that is still growing */
	unsigned int work;		/* entries read under this hold of the lock */
};

/* Find the pinned pages in the cursor's range. Call this again to continue after a sink's errno. */
int vmpin_scan_run(struct vmpin_scan *scan, struct vmpin_cursor *cursor);
/* To scan within another walk, use this visitor with the scan as its context, and then flush. */
int vmpin_scan_vma(struct vm_area_struct *vma, struct vmpin_cursor *cursor, void *context);
int vmpin_scan_flush(struct vmpin_scan *scan);

/* Call with interrupts off, for a pfn that @vma maps. */
bool vmpin_scan_is_pinned(unsigned long pfn, const struct vm_area_struct *vma);

/* Return true only if @pfn certainly has no pin. The page may be free, or belong to anybody. */
bool vmpin_scan_has_no_pin(unsigned long pfn);
/* Return the kernel's own count of page pins on this node. */
unsigned long vmpin_scan_node_pins(void);

#endif
