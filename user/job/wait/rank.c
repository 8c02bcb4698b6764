// SPDX-License-Identifier: GPL-2.0
#include "job/wait/rank.h"

#include <stdlib.h>

#include "lib/arena.h"

static int compare_ranks(const void *a, const void *b)
{
	return compare64(((const struct rank_wait *)a)->sighting->rank.value,
			 ((const struct rank_wait *)b)->sighting->rank.value);
}

static const struct rank_wait *find_rank(const struct rank_waits *waits, struct maybe rank)
{
	const struct sighting wanted = { .rank = rank };
	const struct rank_wait key = { .sighting = &wanted };

	return rank.known ? bsearch(&key, waits->items, waits->count, sizeof(key), compare_ranks) : NULL;
}

/* A rank that has called MPI_Finalize() sends and receives nothing more. */
static enum node_state state_of(const struct rank_wait *wait)
{
	const struct thread_class *class = wait->sighting->class;

	if (!class->killed && wait->sighting->watch.progress < PROGRESS_STILL)
		return NODE_RUNS;
	if (class->stopped_by || wait->call == CALL_FINALIZE)
		return NODE_NEVER_ACTS;
	return !class->mpi_call || wait->call == CALL_EXTERNAL || wait->call == CALL_ABORT ?
	       NODE_RUNS : NODE_NEEDS_ANY;
}

struct rank_waits rank_waits_of(const struct job *job, const struct places *places)
{
	struct rank_waits waits = {};
	struct graph_node *anyone;
	struct graph graph = {};
	size_t sighted;

	array_for_each(place, places) {
		enum call_kind call = starts_are_collective(&place->class->starts) ? CALL_COLLECTIVE :
				      call_kind_of(place->class->mpi_call);

		array_for_each(sighting, &place->sightings)
			*arena_add(&waits) = (struct rank_wait){ *sighting, place, .call = call };
	}
	sighted = waits.count;
	array_sort_unique(&waits, compare_ranks);
	/* Where a number comes twice, two steps of the job run side by side, and neither is whole. */
	waits.all_seen = waits.count == sighted && job->size && waits.count >= job->size;
	anyone = graph_add(&graph, waits.all_seen ? NODE_NEEDS_ANY : NODE_RUNS, NULL);
	array_for_each(wait, &waits) {
		wait->node = graph_add(&graph, state_of(wait), wait);
		graph_link(anyone, wait->node);
	}
	array_for_each(wait, &waits) {
		if (waits.count == sighted)
			wait->peer = find_rank(&waits, wait->sighting->watch.message.peer);
		if (wait->node->state == NODE_NEEDS_ANY)
			graph_link(wait->node, wait->peer ? wait->peer->node : anyone);
	}
	graph_search(&graph);
	return waits;
}
