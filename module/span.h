/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_SPAN_H
#define _VMPIN_SPAN_H

#include <linux/rbtree.h>

#include "quota.h"

/* A node of an interval tree. Spans with the same start stay in the order of their insertion. */
struct vmpin_span {
	struct rb_node rb;
	unsigned long start, last;
	unsigned long subtree_last;
};

void vmpin_span_insert(struct vmpin_span *span, struct rb_root_cached *root);
void vmpin_span_remove(struct vmpin_span *span, struct rb_root_cached *root);
struct vmpin_span *vmpin_span_iter_first(struct rb_root_cached *root, unsigned long start,
					 unsigned long last);
struct vmpin_span *vmpin_span_iter_next(struct vmpin_span *span, unsigned long start,
					unsigned long last);

#define vmpin_span_for_each(span, root, start, end) \
	for (span = vmpin_span_iter_first(root, start, (end) - 1); span; \
	     span = vmpin_span_iter_next(span, start, (end) - 1))

/* Ranges that do not overlap, each with a shared object or NULL. The caller locks. */
struct vmpin_ranges {
	struct rb_root_cached root;
	unsigned long count;
};

struct vmpin_range {
	unsigned long start, end;
	const void *value;
};

/* Both return -ENOMEM when a range, or what was left of one, had to be forgotten. */
int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range);
int vmpin_ranges_erase(struct vmpin_ranges *ranges, unsigned long start, unsigned long end);
/* The first range that overlaps [start, end), whole, with a reference to its value. */
bool vmpin_ranges_find(struct vmpin_ranges *ranges, unsigned long start, unsigned long end,
		       struct vmpin_range *found);

#endif
