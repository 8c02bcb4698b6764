// SPDX-License-Identifier: GPL-2.0
/* A map from address ranges to counted objects, in which no call does more than a bounded part. */
#include "base/counted.h"
#include "base/ranges.h"

#define ERASED_AT_ONCE 512

struct entry {
	struct interval_tree_node node;
	const void *value;
};

static struct entry *first_entry(struct vmpin_ranges *ranges, unsigned long start,
				 unsigned long end)
{
	struct interval_tree_node *node;

	node = start < end ? interval_tree_iter_first(&ranges->root, start, end - 1) : NULL;
	return node ? container_of(node, struct entry, node) : NULL;
}

static void link_entry(struct vmpin_ranges *ranges, struct entry *entry, unsigned long start,
		       unsigned long end)
{
	entry->node.start = start;
	entry->node.last = end - 1;
	interval_tree_insert(&entry->node, &ranges->root);
	ranges->count++;
}

static int add_entry(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	struct entry *entry = vmpin_quota_alloc(pool, sizeof(*entry));

	if (!entry)
		return -ENOMEM;
	entry->value = vmpin_counted_get(range->value);
	link_entry(ranges, entry, range->start, range->end);
	return 0;
}

static int erase_some(struct vmpin_ranges *ranges, unsigned long start, unsigned long end)
{
	int left = ERASED_AT_ONCE, err = 0;
	struct entry *entry;

	while (left-- && (entry = first_entry(ranges, start, end))) {
		struct vmpin_range above = { end, entry->node.last + 1, entry->value };

		interval_tree_remove(&entry->node, &ranges->root);
		ranges->count--;
		if (entry->node.start < start) {
			link_entry(ranges, entry, entry->node.start, start);
			if (above.start < above.end)
				err = add_entry(ranges, vmpin_quota_pool_of(entry), &above);
		} else if (above.start < above.end) {
			link_entry(ranges, entry, above.start, above.end);
		} else {
			vmpin_counted_put(entry->value);
			vmpin_quota_free(entry);
		}
	}
	return err;
}

int vmpin_ranges_erase(struct vmpin_ranges *ranges, unsigned long start, unsigned long end)
{
	int err = erase_some(ranges, start, end);

	if (!first_entry(ranges, start, end))
		return err;
	/* A range that reaches out of the doomed part is cut there. */
	err = erase_some(ranges, end - 1, end) ?: err;
	if (ranges->doomed_end) {
		if (start > ranges->doomed_end || end < ranges->doomed_start)
			err = -ENOMEM;
		start = min(start, ranges->doomed_start);
		end = max(end, ranges->doomed_end);
	}
	ranges->doomed_start = start;
	ranges->doomed_end = end;
	return err;
}

bool vmpin_ranges_purge(struct vmpin_ranges *ranges)
{
	erase_some(ranges, ranges->doomed_start, ranges->doomed_end);
	if (first_entry(ranges, ranges->doomed_start, ranges->doomed_end))
		return true;
	ranges->doomed_start = 0;
	ranges->doomed_end = 0;
	return false;
}

static bool is_doomed(const struct vmpin_ranges *ranges, unsigned long start, unsigned long end)
{
	return start < ranges->doomed_end && ranges->doomed_start < end;
}

int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	int err = vmpin_ranges_erase(ranges, range->start, range->end);

	if (is_doomed(ranges, range->start, range->end))
		return -ENOMEM;
	return add_entry(ranges, pool, range) ?: err;
}

bool vmpin_ranges_find(struct vmpin_ranges *ranges, unsigned long start, unsigned long end,
		       struct vmpin_range *found)
{
	const struct entry *entry = first_entry(ranges, start, end);

	if (entry && is_doomed(ranges, entry->node.start, entry->node.last + 1))
		entry = first_entry(ranges, ranges->doomed_end, end);
	if (entry)
		*found = (struct vmpin_range){
			entry->node.start, entry->node.last + 1, vmpin_counted_get(entry->value)
		};
	return entry;
}
