/* SPDX-License-Identifier: GPL-2.0 */
/* Holds what each call site of a process has pinned over time. Mirrors enum vmpin_history_attr. */
#ifndef VMPIN_MODEL_HISTORY_H
#define VMPIN_MODEL_HISTORY_H

#include "model/stack.h"

/* A site with fewer pins than this is never reported as a leak. */
#define FEWEST_LEAKED_PINS 8

struct history {
	struct site *site;
	bool mixed;
	uint64_t pins, bytes, peak, at_peak, made, pinned, time;
	uint32_t second;
	struct vmpin_line line;

	/* histories_by_site() sets this caller, which distinguishes sites with the same label. */
	const struct frame *caller;
};

struct histories {
	struct history *items;
	size_t count, capacity;
};

/* The site held @pages pages, @age seconds ago. */
struct point {
	uint32_t age;
	uint64_t pages;
};

struct points {
	struct point items[VMPIN_LINE_RINGS * VMPIN_LINE_SLOTS];	/* newest first */
	size_t count;
};

/* Merges the histories whose unwound stacks are equal. The result is in the arena. */
struct histories histories_by_site(const struct histories *stacks, uint64_t page_size);
void histories_sort(struct histories *histories, bool by_peak);
struct points history_points(const struct history *history);

#endif
