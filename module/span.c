// SPDX-License-Identifier: GPL-2.0
/* Address ranges: an interval tree, and on top of it a map from ranges to shared objects. */
#include <linux/interval_tree_generic.h>

#include "share.h"
#include "span.h"

#define SPAN_START(span)	((span)->start)
#define SPAN_LAST(span)		((span)->last)

INTERVAL_TREE_DEFINE(struct vmpin_span, rb, unsigned long, subtree_last, SPAN_START, SPAN_LAST,
		     static, tree)

void vmpin_span_insert(struct vmpin_span *span, struct rb_root_cached *root)
{
	tree_insert(span, root);
}

void vmpin_span_remove(struct vmpin_span *span, struct rb_root_cached *root)
{
	tree_remove(span, root);
}

struct vmpin_span *vmpin_span_iter_first(struct rb_root_cached *root, unsigned long start,
					 unsigned long last)
{
	return tree_iter_first(root, start, last);
}

struct vmpin_span *vmpin_span_iter_next(struct vmpin_span *span, unsigned long start,
					unsigned long last)
{
	return tree_iter_next(span, start, last);
}

/* One munmap() can erase them all, with interrupts off. */
#define MAX_RANGES	(1UL << 17)

struct entry {
	struct vmpin_span span;
	const void *value;
};

static struct entry *first_entry(struct vmpin_ranges *ranges, unsigned long start,
				 unsigned long end)
{
	struct vmpin_span *span;

	if (start >= end)
		return NULL;
	span = tree_iter_first(&ranges->root, start, end - 1);
	return span ? container_of(span, struct entry, span) : NULL;
}

static void link_entry(struct vmpin_ranges *ranges, struct entry *entry, unsigned long start,
		       unsigned long end)
{
	entry->span.start = start;
	entry->span.last = end - 1;
	tree_insert(&entry->span, &ranges->root);
	ranges->count++;
}

static int add_entry(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	struct entry *entry;

	entry = ranges->count < MAX_RANGES ? vmpin_quota_alloc(pool, sizeof(*entry)) : NULL;
	if (!entry)
		return -ENOMEM;
	entry->value = vmpin_share_get(range->value);
	link_entry(ranges, entry, range->start, range->end);
	return 0;
}

int vmpin_ranges_erase(struct vmpin_ranges *ranges, unsigned long start, unsigned long end)
{
	struct entry *entry;
	int err = 0;

	while ((entry = first_entry(ranges, start, end))) {
		struct vmpin_range above = { end, entry->span.last + 1, entry->value };

		tree_remove(&entry->span, &ranges->root);
		ranges->count--;
		if (entry->span.start < start) {
			link_entry(ranges, entry, entry->span.start, start);
			if (above.start < above.end)
				err = add_entry(ranges, vmpin_quota_pool_of(entry), &above);
		} else if (above.start < above.end) {
			link_entry(ranges, entry, above.start, above.end);
		} else {
			vmpin_share_put(entry->value);
			vmpin_quota_free(entry);
		}
	}
	return err;
}

int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	int err = vmpin_ranges_erase(ranges, range->start, range->end);

	return add_entry(ranges, pool, range) ?: err;
}

bool vmpin_ranges_find(struct vmpin_ranges *ranges, unsigned long start, unsigned long end,
		       struct vmpin_range *found)
{
	const struct entry *entry = first_entry(ranges, start, end);

	if (entry)
		*found = (struct vmpin_range){
			entry->span.start, entry->span.last + 1, vmpin_share_get(entry->value)
		};
	return entry;
}
