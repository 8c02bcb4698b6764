/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_PFNS_H
#define _VMPIN_LEDGER_PFNS_H

#include <linux/mm.h>
#include <linux/xarray.h>

#include "base/quota.h"

/* Stands for a frame that could not be read. Nothing is concluded from it. */
#define VMPIN_NO_PFN	0UL
/* And this for those past the last one noted. */
#define VMPIN_UNSAVED_PFN	ULONG_MAX
#define VMPIN_MAX_RUN	256UL

/* The page frames that a range had when it was pinned, from its first page on. */
struct vmpin_pfns {
	struct vmpin_pfn_chunk *first, *last;
	u32 pages;
	u32 spent;		/* page-table entries read */
};

/* A position among them, which starts at the first chunk. */
struct vmpin_pfns_cursor {
	const struct vmpin_pfn_chunk *chunk;
	unsigned int run, offset;
};

static __always_inline unsigned long vmpin_pfn_of(pte_t pte)
{
	return pte_present(pte) ? pte_pfn(pte) : VMPIN_NO_PFN;
}

/*
 * Notes the frames of the @pages pages at @start in the current mm, or of as many as one budget
 * allows. Any noted later might no longer be the pinned ones. A further call, with more
 * pages, goes on from there and does not disturb a reader of the earlier ones. Does not sleep.
 */
int vmpin_pfns_save(struct vmpin_pfns *pfns, struct vmpin_pool *pool, unsigned long start,
		    unsigned long pages);

/* Steps over consecutive frames from *@pfn, @most or VMPIN_MAX_RUN at most, and counts them. */
unsigned long vmpin_pfns_next_run(struct vmpin_pfns_cursor *cursor, unsigned long most,
				  unsigned long *pfn);

/* @set is an xarray of bits, by frame. Both take the first @pages that were noted, and sleep. */
unsigned long vmpin_pfns_count_in(const struct vmpin_pfns *pfns, unsigned long pages,
				  struct xarray *set);
int vmpin_pfns_add_to(const struct vmpin_pfns *pfns, unsigned long pages, struct xarray *set);

void vmpin_pfns_free(struct vmpin_pfns *pfns);

#endif
