/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PFNS_H
#define _VMPIN_LEDGER_PFNS_H

#include <linux/mm.h>
#include <linux/xarray.h>

#include "base/quota.h"

/* This value stands for a pfn that could not be read. Nothing is concluded from such a page. */
#define VMPIN_NO_PFN	0UL
/* This value stands for the pages past the last saved pfn. */
#define VMPIN_UNSAVED_PFN	ULONG_MAX
#define VMPIN_MAX_RUN	256UL

/* The page frame numbers that a range had when it was pinned, from its first page on. */
struct vmpin_pfns {
	struct vmpin_pfn_chunk *first, *last;
	u32 pages;
	u32 spent;		/* page-table entries read */
};

/* A position among saved pfns. Start it at the first chunk. */
struct vmpin_pfns_cursor {
	const struct vmpin_pfn_chunk *chunk;
	unsigned int run, offset;
};

static __always_inline unsigned long vmpin_pfn_of(pte_t pte)
{
	return pte_present(pte) ? pte_pfn(pte) : VMPIN_NO_PFN;
}

/*
 * Save the pfns of the @pages pages at @start in the current mm, or as many as one budget allows: a
 * pfn read later might no longer be the pinned one. A further call with more pages continues the
 * list, and does not disturb a reader of the earlier pfns. This does not sleep.
 */
int vmpin_pfns_save(struct vmpin_pfns *pfns, struct vmpin_pool *pool, unsigned long start,
		    unsigned long pages);

/* Step over at most @most consecutive pfns. Store the first in *@pfn, and return their number. */
unsigned long vmpin_pfns_next_run(struct vmpin_pfns_cursor *cursor, unsigned long most,
				  unsigned long *pfn);
void vmpin_pfns_skip(struct vmpin_pfns_cursor *cursor, unsigned long pages);

/* @set is a bitmap of pfns, in an xarray. Both functions use the first @pages pfns, and sleep. */
unsigned long vmpin_pfns_count_in(const struct vmpin_pfns *pfns, unsigned long pages,
				  struct xarray *set);
int vmpin_pfns_add_to(const struct vmpin_pfns *pfns, unsigned long pages, struct xarray *set);

void vmpin_pfns_free(struct vmpin_pfns *pfns);

#endif
