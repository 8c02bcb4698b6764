// SPDX-License-Identifier: GPL-2.0
/*
 * Sets of address ranges that a fork can copy in constant time.
 *
 * A set is a treap: a search tree that random priorities keep balanced. Copies share their nodes,
 * and a change copies only the shared nodes on its path. The kernel's own trees cannot be shared,
 * because their nodes point to their parents.
 */
#include <linux/jhash.h>
#include <linux/llist.h>
#include <linux/refcount.h>

#include "base/counted.h"
#include "base/ranges.h"
#include "base/state.h"

/* A caller frees this many nodes, and the worker frees the rest. */
#define FREED_AT_ONCE 16

struct vmpin_range_node {
	struct vmpin_range range;
	struct vmpin_range_node *left, *right;
	/* These members are used only while no other set shares the node. */
	union {
		struct vmpin_range_node *parent;	/* during one split or merge */
		struct llist_node unused;
	};
	refcount_t refs;
	u32 priority;
	/* These sums cover the node's whole subtree. */
	unsigned long count, bytes, highest_end;
};

static_assert(sizeof(struct vmpin_range_node) <= VMPIN_QUOTA_FIT(96));

static struct vmpin_range_node *node_get(struct vmpin_range_node *node)
{
	if (node)
		refcount_inc(&node->refs);
	return node;
}

static void drop_ref(struct vmpin_range_node *node, struct llist_node **unused)
{
	if (!node || !refcount_dec_and_test(&node->refs))
		return;
	node->unused.next = *unused;
	*unused = &node->unused;
}

static void free_first(struct llist_node **unused)
{
	struct vmpin_range_node *node = llist_entry(*unused, struct vmpin_range_node, unused);

	*unused = node->unused.next;
	drop_ref(node->left, unused);
	drop_ref(node->right, unused);
	vmpin_counted_put(node->range.value);
	vmpin_quota_free(node);
}

static LLIST_HEAD(left_to_worker);

static void free_rest(struct work_struct *work)
{
	struct llist_node *unused = llist_del_all(&left_to_worker);

	while (unused) {
		free_first(&unused);
		cond_resched();
	}
}

static void node_put(struct vmpin_range_node *node)
{
	static DECLARE_WORK(work, free_rest);
	struct llist_node *unused = NULL, *next;
	int freed;

	drop_ref(node, &unused);
	for (freed = 0; unused && freed < FREED_AT_ONCE; freed++)
		free_first(&unused);
	if (!unused)
		return;
	llist_for_each_safe(unused, next, unused)
		llist_add(unused, &left_to_worker);
	queue_work(vmpin_worker, &work);
}

static void add_to_sums(struct vmpin_range_node *node, const struct vmpin_range_node *child)
{
	if (!child)
		return;
	node->count += child->count;
	node->bytes += child->bytes;
	node->highest_end = max(node->highest_end, child->highest_end);
}

static void update_sums_upwards(struct vmpin_range_node *node)
{
	for (; node; node = node->parent) {
		node->count = 1;
		node->bytes = node->range.end - node->range.start;
		node->highest_end = node->range.end;
		add_to_sums(node, node->left);
		add_to_sums(node, node->right);
	}
}

static struct vmpin_range_node *node_new(struct vmpin_pool *pool, const struct vmpin_range *range)
{
	struct vmpin_range_node *node = vmpin_quota_alloc(pool, sizeof(*node));

	if (!node)
		return NULL;
	node->range = *range;
	vmpin_counted_get(range->value);
	refcount_set(&node->refs, 1);
	node->priority = jhash_3words(range->start, range->start >> 32, range->id, vmpin_hash_seed);
	update_sums_upwards(node);
	return node;
}

/* Trade a reference to @node for a private node that may be changed. Return NULL without memory. */
static struct vmpin_range_node *unshare(struct vmpin_pool *pool, struct vmpin_range_node *node)
{
	struct vmpin_range_node *copy;

	if (refcount_read(&node->refs) == 1)
		return node;
	copy = node_new(pool, &node->range);
	if (copy) {
		copy->left = node_get(node->left);
		copy->right = node_get(node->right);
	}
	node_put(node);
	return copy;
}

static bool sorts_before(const struct vmpin_range *a, const struct vmpin_range *b)
{
	return a->start != b->start ? a->start < b->start : a->id < b->id;
}

/* Divide @tree at @key. Without memory, return false and leave some ranges out of the halves. */
static bool split(struct vmpin_pool *pool, struct vmpin_range_node *tree,
		  const struct vmpin_range *key, struct vmpin_range_node **low,
		  struct vmpin_range_node **high)
{
	struct vmpin_range_node *last_low = NULL, *last_high = NULL, *node;

	while (tree && (node = unshare(pool, tree))) {
		if (sorts_before(&node->range, key)) {
			node->parent = last_low;
			last_low = node;
			*low = node;
			low = &node->right;
			tree = node->right;
		} else {
			node->parent = last_high;
			last_high = node;
			*high = node;
			high = &node->left;
			tree = node->left;
		}
	}
	*low = NULL;
	*high = NULL;
	update_sums_upwards(last_low);
	update_sums_upwards(last_high);
	return !tree;
}

/* Join two trees. Only their facing edges change, and split() has already unshared those edges. */
static struct vmpin_range_node *merge(struct vmpin_range_node *low, struct vmpin_range_node *high)
{
	struct vmpin_range_node *root, **link = &root, *last = NULL;

	while (low && high) {
		struct vmpin_range_node *node = low->priority > high->priority ? low : high;

		node->parent = last;
		last = node;
		*link = node;
		if (node == low) {
			link = &node->right;
			low = node->right;
		} else {
			link = &node->left;
			high = node->left;
		}
	}
	*link = low ?: high;
	update_sums_upwards(last);
	return root;
}

/* Replace the ranges that sort from @from up to @to with the @count sorted ranges of @new. */
static int replace(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		   const struct vmpin_range *from, const struct vmpin_range *to,
		   const struct vmpin_range *new, int count)
{
	struct vmpin_range_node *low, *old, *high, *node;
	bool whole = split(pool, ranges->root, from, &low, &high);
	int i;

	whole &= split(pool, high, to, &old, &high);
	for (i = 0; i < count; i++) {
		if (new[i].start >= new[i].end)
			continue;
		node = node_new(pool, &new[i]);
		whole &= !!node;
		low = merge(low, node);
	}
	WRITE_ONCE(ranges->root, merge(low, high));
	node_put(old);
	return whole ? 0 : -ENOMEM;
}

/* Clear [start, end), and put @range there unless @range is empty. */
static int overwrite(struct vmpin_ranges *ranges, struct vmpin_pool *pool, unsigned long start,
		     unsigned long end, const struct vmpin_range *range)
{
	const struct vmpin_range *first = vmpin_ranges_first(ranges, start, end);
	const struct vmpin_range *last = first ? vmpin_ranges_first(ranges, end - 1, end) : NULL;
	struct vmpin_range from = { start }, to = { end }, new[3] = { {}, *range };
	int err;

	if (!first && !range->end)
		return 0;
	if (first && first->start < start) {
		from.start = first->start;
		new[0] = (struct vmpin_range){ first->start, start, vmpin_counted_get(first->value) };
	}
	if (last && last->end > end)
		new[2] = (struct vmpin_range){ end, last->end, vmpin_counted_get(last->value) };
	err = replace(ranges, pool, &from, &to, new, ARRAY_SIZE(new));
	vmpin_counted_put(new[0].value);
	vmpin_counted_put(new[2].value);
	return err;
}

int vmpin_ranges_set(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	return overwrite(ranges, pool, range->start, range->end, range);
}

int vmpin_ranges_erase(struct vmpin_ranges *ranges, struct vmpin_pool *pool, unsigned long start,
		       unsigned long end)
{
	return overwrite(ranges, pool, start, end, &(struct vmpin_range){});
}

int vmpin_ranges_add(struct vmpin_ranges *ranges, struct vmpin_pool *pool,
		     const struct vmpin_range *range)
{
	const struct vmpin_range next = { .start = range->start, .id = range->id + 1 };

	return replace(ranges, pool, range, &next, range, 1);
}

int vmpin_ranges_remove(struct vmpin_ranges *ranges, struct vmpin_pool *pool, unsigned long start,
			u64 id)
{
	return vmpin_ranges_add(ranges, pool, &(struct vmpin_range){ .start = start, .id = id });
}

static bool ends_above(const struct vmpin_range_node *tree, unsigned long addr)
{
	return tree && tree->highest_end > addr;
}

const struct vmpin_range *vmpin_ranges_next(const struct vmpin_ranges *ranges, unsigned long start,
					    unsigned long end, const struct vmpin_range *after)
{
	const struct vmpin_range_node *node = ranges->root, *found = NULL;

	/* First find the node that is the answer, or that has the answer in its right subtree. */
	while (ends_above(node, start)) {
		if (after && !sorts_before(after, &node->range)) {
			node = node->right;
			continue;
		}
		if (node->range.end > start || ends_above(node->right, start))
			found = node;
		node = node->left;
	}
	while (found && found->range.end <= start)
		for (found = found->right; ends_above(found->left, start);)
			found = found->left;
	return found && start < end && found->range.start < end ? &found->range : NULL;
}

struct vmpin_ranges vmpin_ranges_copy(const struct vmpin_ranges *ranges)
{
	return (struct vmpin_ranges){ node_get(ranges->root) };
}

void vmpin_ranges_clear(struct vmpin_ranges *ranges)
{
	node_put(ranges->root);
	WRITE_ONCE(ranges->root, NULL);
}

unsigned long vmpin_ranges_count(const struct vmpin_ranges *ranges)
{
	return ranges->root ? ranges->root->count : 0;
}

unsigned long vmpin_ranges_bytes(const struct vmpin_ranges *ranges)
{
	return ranges->root ? ranges->root->bytes : 0;
}
