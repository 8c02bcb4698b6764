/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_RANGES_H
#define _VMPIN_BASE_RANGES_H

#include "base/quota.h"

struct vmpin_range {
	unsigned long start, end;
	const void *value;		/* a counted object, or NULL */
	u64 id;				/* orders ranges that have the same start */
};

/*
 * A sorted set of ranges. A copy takes constant time, and later changes to one set do not show in
 * the other. All zeroes is the empty set. The caller locks each set. No function sleeps.
 */
struct vmpin_ranges {
	struct vmpin_range_node *root;
};

struct vmpin_ranges vmpin_ranges_copy(const struct vmpin_ranges *ranges);
void vmpin_ranges_clear(struct vmpin_ranges *ranges);

static inline bool vmpin_ranges_empty(const struct vmpin_ranges *ranges)
{
	return !READ_ONCE(ranges->root);
}

unsigned long vmpin_ranges_count(const struct vmpin_ranges *ranges);
unsigned long vmpin_ranges_bytes(const struct vmpin_ranges *ranges);

/*
 * Find the first range that overlaps [start, end) and sorts after @after, which may be NULL. The
 * result is valid until the set changes.
 */
const struct vmpin_range *vmpin_ranges_next(const struct vmpin_ranges *ranges, unsigned long start,
					    unsigned long end, const struct vmpin_range *after);

static inline const struct vmpin_range *vmpin_ranges_first(const struct vmpin_ranges *ranges,
							   unsigned long start, unsigned long end)
{
	return vmpin_ranges_empty(ranges) ? NULL : vmpin_ranges_next(ranges, start, end, NULL);
}

/*
 * The functions below return -ENOMEM if they had to forget ranges, perhaps all. Even then, a range
 * that was to be removed has gone.
 *
 * Use set and erase on a set whose ranges do not overlap. Both cut the ranges that are in the way.
 */
int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range);
int vmpin_ranges_erase(struct vmpin_ranges *ranges, struct vmpin_pool *pool, unsigned long start,
		       unsigned long end);

/* Use add and remove on a set whose ranges may overlap. The start and the id identify a range. */
int vmpin_ranges_add(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range);
int vmpin_ranges_remove(struct vmpin_ranges *ranges, struct vmpin_pool *pool, unsigned long start,
			u64 id);

#endif
