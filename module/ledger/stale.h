/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_STALE_H
#define _VMPIN_LEDGER_STALE_H

#include "ledger/pfns.h"
#include "mm/vma.h"

struct vmpin_staleness {
	unsigned long same;			/* pages still mapped where they were pinned */
	unsigned long replaced, first_replaced;
	unsigned long unmapped, first_unmapped;
};

/* Compare the @pages pages at @start with @pfns. After an error, @result covers only some pages. */
int vmpin_stale_compare(const struct vmpin_pfns *pfns, struct vmpin_cursor *cursor,
			unsigned long start, unsigned long pages, struct vmpin_staleness *result);

#endif
