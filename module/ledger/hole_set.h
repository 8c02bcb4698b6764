/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_LEDGER_HOLE_SET_H
#define _VMPIN_LEDGER_HOLE_SET_H

#include "base/ranges.h"

/*
 * Ranges in order, each with a counted object. A set never changes, so processes share it. It is
 * made of chunks that end where an address says so, and sets that differ little share most chunks.
 */
struct vmpin_hole_set {
	unsigned long count;
	bool partial;			/* some were dropped */
	unsigned int nr_chunks;
	const struct vmpin_range *chunks[];
};

struct vmpin_hole_draft;

/* None of these sleeps. A draft that runs out of room takes no more, and its set is partial. */
struct vmpin_hole_draft *vmpin_hole_set_begin(struct vmpin_pool *pool);
bool vmpin_hole_set_add(struct vmpin_hole_draft *draft, const struct vmpin_range *hole);
/* Frees the draft, and returns a counted object or NULL. */
const struct vmpin_hole_set *vmpin_hole_set_finish(struct vmpin_hole_draft *draft, bool partial);

/* The first one that ends above @addr, or NULL. @set may be NULL. */
const struct vmpin_range *vmpin_hole_set_find(const struct vmpin_hole_set *set, unsigned long addr);
/* A new set without [start, end), or NULL. */
const struct vmpin_hole_set *vmpin_hole_set_without(const struct vmpin_hole_set *set,
						    unsigned long start, unsigned long end);

#endif
