/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the pins on a range quickly, however they overlap. */
#ifndef VMPIN_MODEL_PIN_INDEX_H
#define VMPIN_MODEL_PIN_INDEX_H

#include "model/process.h"

/* In the arena. All zeroes is an empty one. */
struct pin_index {
	struct pins pins;
	uint64_t *ends;			/* in order */
	uint64_t *reach;		/* a binary heap over the pins: the highest end below */
	size_t leaves;
};

struct pin_index pin_index_of(const struct pins *pins);
/* The first pin on [start, end) that comes after @last, which may be NULL. */
const struct pin *pin_index_next(const struct pin_index *index, const struct pin *last,
				 uint64_t start, uint64_t end);
size_t pin_index_count(const struct pin_index *index, uint64_t start, uint64_t end);

#endif
