/* SPDX-License-Identifier: GPL-2.0 */
/* What each call site of a process has pinned over time. Mirrors enum vmpin_history_attr. */
#ifndef VMPIN_MODEL_HISTORY_H
#define VMPIN_MODEL_HISTORY_H

#include "model/stack.h"

/* Fewer say nothing of a trend. */
#define FEWEST_LEAKED_PINS 8

struct history {
	struct site *site;
	bool mixed;
	uint64_t pins, bytes, peak, at_peak, made, pinned, time;
	uint32_t second;
	struct vmpin_line line;

	/* Added by histories_by_site(): the caller that tells it from a site with the same label. */
	const struct frame *caller;
};

struct histories {
	struct history *items;
	size_t count, capacity;
};

/* So many seconds ago, the site held so many pages. */
struct point {
	uint32_t age;
	uint64_t pages;
};

struct points {
	struct point items[VMPIN_LINE_RINGS * VMPIN_LINE_SLOTS];	/* the present first */
	size_t count;
};

/* The module tells stacks apart by more than their frames. This needs them unwound, and is in the arena. */
struct histories histories_by_site(const struct histories *stacks, uint64_t page_size);
void histories_sort(struct histories *histories, bool by_peak);
struct points history_points(const struct history *history);

#endif
