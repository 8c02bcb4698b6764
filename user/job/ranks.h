/* SPDX-License-Identifier: GPL-2.0 */
/* A set of ranks, and its short spelling. */
#ifndef VMPIN_JOB_RANKS_H
#define VMPIN_JOB_RANKS_H

#include "lib/json.h"

/* In the arena. Call ranks_sort() after adding ranks, and before anything else. */
struct ranks {
	uint64_t *items;
	size_t count, capacity;
};

void ranks_add(struct ranks *ranks, struct maybe rank);
void ranks_add_all(struct ranks *ranks, const struct ranks *more);
/* Adds a JSON number, or an array of numbers. Other values are ignored. */
void ranks_add_json(struct ranks *ranks, const json_t *value);
/* Also drops repeats. */
void ranks_sort(struct ranks *ranks);

/* The "rank" and the "ranks" of a finding. */
struct ranks ranks_of_finding(const json_t *finding);
bool ranks_have(const struct ranks *ranks, uint64_t rank);
struct ranks ranks_without(const struct ranks *ranks, const struct ranks *others);

json_t *ranks_json(const struct ranks *ranks);
/* "0-62,64". These three return scratch strings. */
const char *ranks_list(const struct ranks *ranks);
/* "ranks 0-62,64". A long list is cut. */
const char *ranks_name(const struct ranks *ranks);
/* Lists the ranks below @size that the set lacks. Returns NULL if it lacks none. */
const char *ranks_list_missing(const struct ranks *ranks, uint64_t size);

#endif
