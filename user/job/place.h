/* SPDX-License-Identifier: GPL-2.0 */
/* Where the ranks of a job are. MPI ranks spin, so only the MPI call and its caller count. */
#ifndef VMPIN_JOB_PLACE_H
#define VMPIN_JOB_PLACE_H

#include "job/job.h"

struct place {
	const struct thread_class *class;	/* of the example; it has the place's words */
	const struct sighting *example;
	struct ranks ranks;
	struct hosts nodes;
	ARRAY(const struct sighting *) sightings;
	enum progress progress;
	bool odd;				/* the rules decide this */
};

struct places {
	struct place *items;			/* the fullest first */
	size_t count, capacity;
	size_t ranks;
	bool killed, watched, still;
};

/* Returns the places of the live ranks if they stood still or none was killed, else the last ones. */
struct places places_of(const struct job *job);
/* "waiting in MPI_Recv, from fetch_halo (halo.c:18)". A scratch string. */
const char *place_describe(const struct place *place);

#endif
