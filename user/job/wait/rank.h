/* SPDX-License-Identifier: GPL-2.0 */
/* Which ranks of a job wait for which, and which of them can never go on. */
#ifndef VMPIN_JOB_WAIT_RANK_H
#define VMPIN_JOB_WAIT_RANK_H

#include "job/place.h"
#include "job/wait/graph.h"
#include "model/call.h"

struct rank_wait {
	const struct sighting *sighting;
	const struct place *place;
	enum call_kind call;
	const struct rank_wait *peer;	/* NULL unless it is known, and was seen */
	struct graph_node *node;
};

struct rank_waits {
	struct rank_wait *items;	/* by rank */
	size_t count, capacity;
	bool all_seen;
};

/* Returns the waits in the arena, searched. After a kill, every rank counts as standing still. */
struct rank_waits rank_waits_of(const struct job *job, const struct places *places);

#endif
