// SPDX-License-Identifier: GPL-2.0
/* hang.odd-rank */
#include "diagnose/job/job_hang.h"
#include "diagnose/job/place_error.h"

static void explain(const struct job_hang *hang, const struct rank_wait *suspect, const struct place *most,
		    bool stuck, const char *error)
{
	const struct place *place = suspect->place;
	bool killed = hang->places.killed;
	json_t *finding = job_hang_finding(hang, CAUSE_HANG_ODD_RANK,
					   stuck && !error ? SEVERITY_WARNING : SEVERITY_INFO, suspect);

	json_put(finding, "notable", json_boolean(!error));
	finding_what(finding, "in %s", place->class->place);
	finding_note(finding, "stack", class_frames_json(place->class));
	finding_note(finding, "others", json_pack("{ss,so}", "place", most->class->place,
						  "ranks", ranks_json(&most->ranks)));
	finding_say(finding, "%s", killed ?
		    "That is one moment, at the kill: a rank that is merely slow looks the same." :
		    stuck ? "No rank moved while vmpin watched. That makes a suspect, and is no proof." :
		    "The ranks were not seen to stand still.");
	if (error) {
		json_put(finding, "follows", json_text(error));
		finding_fix(finding, NEEDS_NOBODY, "Fix the error of that rank or its child first [%s].",
			    error);
	} else {
		finding_fix(finding, NEEDS_NOBODY, "Find out what keeps this rank from the call that the "
						   "others are in.");
	}
}

void explain_odd_ranks(const struct job_hang *hang)
{
	/* A rank that was not seen may be the slow one that all of these wait for. */
	bool stuck = hang->places.still && hang->waits.all_seen;
	/* A launcher that ends a job after a failure finds its ranks wherever they happen to be. */
	bool was_cut_short = hang->places.killed &&
			     same_text(error_at_place(hang->job, NULL, hang->findings), cause_name(CAUSE_JOB_KILLED));
	const struct place *most = NULL;

	array_for_each(place, &hang->places)
		if (!most && place->class->mpi_call)
			most = place;
	array_for_each(wait, &hang->waits) {
		const struct place *place = wait->place;
		const char *error;

		if (!most || place->class->mpi_call || wait->sighting != place->example ||
		    !(place->odd || stuck))
			continue;
		error = error_at_place(hang->job, place, hang->findings);
		if (error || ((stuck || hang->places.killed) && !was_cut_short))
			explain(hang, wait, most, stuck, error);
	}
}
