/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_STALE_H
#define _VMPIN_LEDGER_STALE_H

#include "ledger/pfns.h"
#include "mm/vma.h"

struct vmpin_staleness {
	unsigned long same;			/* pages */
	unsigned long replaced, first_replaced;
	unsigned long unmapped, first_unmapped;
};

/* Compares @pages pages at @start with @frames. After an error, @result covers a part. */
int vmpin_stale_compare(const struct vmpin_pfns *pfns, struct vmpin_cursor *cursor,
			unsigned long start, unsigned long pages, struct vmpin_staleness *result);

#endif
