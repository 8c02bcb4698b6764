// SPDX-License-Identifier: GPL-2.0
#include "model/pin_index.h"

#include "lib/arena.h"

static int compare_ends(const void *a, const void *b)
{
	return compare64(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct pin_index pin_index_of(const struct pins *pins)
{
	struct pin_index index = { .pins = *pins, .leaves = 1 };

	while (index.leaves < pins->count)
		index.leaves *= 2;
	index.ends = arena_alloc(pins->count * sizeof(*index.ends));
	index.max_end = arena_alloc(2 * index.leaves * sizeof(*index.max_end));
	for (size_t i = 0; i < pins->count; i++) {
		index.ends[i] = pins->items[i].start + pins->items[i].length;
		index.max_end[index.leaves + i] = index.ends[i];
	}
	for (size_t node = index.leaves - 1; node; node--)
		index.max_end[node] = max64(index.max_end[2 * node], index.max_end[2 * node + 1]);
	array_sort(index.ends, pins->count, sizeof(*index.ends), compare_ends);
	return index;
}

const struct pin *pin_index_next(const struct pin_index *index, const struct pin *last,
				 uint64_t start, uint64_t end)
{
	size_t from = last ? (size_t)(last - index->pins.items) + 1 : 0;
	size_t node = index->leaves + from;
	const struct pin *pin;

	if (from >= index->pins.count)
		return NULL;
	/* Move right to the first subtree with a pin that ends after @start, and then descend. */
	for (; index->max_end[node] <= start; node++) {
		while (node & 1)
			node /= 2;
		if (!node)
			return NULL;
	}
	while (node < index->leaves)
		node = 2 * node + (index->max_end[2 * node] <= start);
	pin = &index->pins.items[node - index->leaves];
	return pin->start < end ? pin : NULL;
}

size_t pin_index_count(const struct pin_index *index, uint64_t start, uint64_t end)
{
	size_t begun = partition_point(i, index->pins.count, index->pins.items[i].start < end);

	return begun - partition_point(i, begun, index->ends[i] <= start);
}
