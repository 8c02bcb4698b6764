// SPDX-License-Identifier: GPL-2.0
#include "diagnose/job/rules.h"

#include "diagnose/job/job_hang.h"
#include "diagnose/job/odd_one_out.h"

/* With more, the ranks are merely scattered. */
#define MOST_ODD_PLACES 4

struct places compare_places(const struct job *job)
{
	struct places places = places_of(job);
	struct tally tally = {};

	if (!places.count || !places.items->class->mpi_call || places.count > 1 + MOST_ODD_PLACES)
		return places;
	array_for_each(place, &places)
		tally_add(&tally, place->ranks.count);
	/* A live rank that moves or runs its own code is at work, and the others rightly wait for it. */
	array_for_each(place, &places)
		place->odd = is_odd_one_out(&tally, place->ranks.count) &&
			     (places.killed || place->class->mpi_call ||
			      !same_text(place->class->state, STATE_RUNNING));
	return places;
}

void diagnose_jobs(const struct jobs *jobs, json_t *findings)
{
	jobs_for_each(job, jobs) {
		struct job_hang hang = { job, compare_places(job), .findings = findings, &jobs->unanswered };

		if (!hang.places.count)
			continue;
		hang.waits = rank_waits_of(job, &hang.places);
		if (!explain_stopped_rank(&hang) && !explain_mpi_hang(&hang))
			explain_odd_ranks(&hang);
	}
}
