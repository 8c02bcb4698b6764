/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the pins that overlap an address range quickly, even if the pins overlap each other. */
#ifndef VMPIN_MODEL_PIN_INDEX_H
#define VMPIN_MODEL_PIN_INDEX_H

#include "model/process.h"

/* The index lives in the arena. A zeroed struct is an empty index. */
struct pin_index {
	struct pins pins;
	uint64_t *ends;			/* the pins' end addresses, sorted */
	uint64_t *max_end;		/* a binary tree of the pins: each subtree's highest end */
	size_t leaves;
};

struct pin_index pin_index_of(const struct pins *pins);
/* Returns the first pin after @last that overlaps [start, end). @last may be NULL. */
const struct pin *pin_index_next(const struct pin_index *index, const struct pin *last,
				 uint64_t start, uint64_t end);
size_t pin_index_count(const struct pin_index *index, uint64_t start, uint64_t end);

#endif
