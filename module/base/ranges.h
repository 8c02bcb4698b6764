/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_RANGES_H
#define _VMPIN_BASE_RANGES_H

#include <linux/interval_tree.h>

#include "base/quota.h"

struct vmpin_range {
	unsigned long start, end;
	const void *value;
};

/* Ranges that do not overlap, each with a counted object or NULL. The caller locks. */
struct vmpin_ranges {
	struct rb_root_cached root;
	unsigned long count;
	/* An erasure that was too large for one call. What is left there counts as gone. */
	unsigned long doomed_start, doomed_end;
};

/* Both return -ENOMEM when a range, or what was left of one, had to be forgotten. */
int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range);
int vmpin_ranges_erase(struct vmpin_ranges *ranges, unsigned long start, unsigned long end);
/* Frees some of the doomed ranges. True if there are more. */
bool vmpin_ranges_purge(struct vmpin_ranges *ranges);
/* The first range that overlaps [start, end), whole, with a reference to its value. */
bool vmpin_ranges_find(struct vmpin_ranges *ranges, unsigned long start, unsigned long end,
		       struct vmpin_range *found);

#endif
