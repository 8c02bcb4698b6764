// SPDX-License-Identifier: GPL-2.0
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

const char *error_at_place(const struct job *job, const struct place *place, const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		struct ranks ranks;

		if ((finding_severity(finding) != SEVERITY_ERROR && !finding_has_cause(finding, CAUSE_HANG_IO)) ||
		    is_finding_of_job_rule(finding) ||
		    !same_text(job_key(job_id_of_json(finding)), job->key))
			continue;
		ranks = ranks_of_finding(finding);
		array_for_each(rank, &ranks)
			if (!place || ranks_have(&place->ranks, *rank))
				return json_get_text(finding, "cause");
	}
	return NULL;
}

void diagnose_jobs(const struct jobs *jobs, json_t *findings)
{
	jobs_for_each(job, jobs) {
		struct job_hang hang = { job, compare_places(job), .findings = findings };

		if (!hang.places.count)
			continue;
		hang.waits = rank_waits_of(job, &hang.places);
		if (!explain_stopped_rank(&hang) && !explain_mpi_hang(&hang))
			explain_odd_ranks(&hang);
	}
}

bool is_finding_of_job_rule(const json_t *finding)
{
	return json_get_flag(finding, "of_job") || finding_has_cause(finding, CAUSE_HANG_ODD_RANK);
}
