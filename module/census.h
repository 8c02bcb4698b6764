/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_CENSUS_H
#define _VMPIN_CENSUS_H

#include "vma.h"

/* See enum vmpin_census_attr. */
struct vmpin_census {
	u64 hidden_bytes, hidden_ranges, charge, huge_pinned, huge_page_size;
	u64 anonymous, guards, files;
	struct vmpin_vma typical_file;
	struct vmpin_vma largest[3];	/* in order; empty ones last */
};

/* A shared object, or an ERR_PTR. Sleeps. */
const struct vmpin_census *vmpin_census_take(struct mm_struct *mm, unsigned long patience,
					     struct vmpin_pool *pool);

#endif
