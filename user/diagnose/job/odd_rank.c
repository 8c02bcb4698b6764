// SPDX-License-Identifier: GPL-2.0
/* hang.odd-rank */
#include "diagnose/job/odd_one_out.h"
#include "diagnose/job/rules.h"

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
	/* A live rank that runs its own code is at work, and the others rightly wait for it. */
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

		if (finding_severity(finding) != SEVERITY_ERROR ||
		    !same_text(job_key(job_id_of_json(finding)), job->key))
			continue;
		ranks = ranks_of_finding(finding);
		array_for_each(rank, &ranks)
			if (ranks_have(&place->ranks, *rank))
				return json_get_text(finding, "cause");
	}
	return NULL;
}

static void explain(const struct job *job, const struct places *places, const struct place *place,
		    json_t *findings)
{
	/* A rank that was not seen may be the slow one that all of these wait for. */
	bool stuck = places->still && places->ranks >= job->size;
	const char *error = error_at_place(job, place, findings);
	const struct place *most = places->items;
	json_t *finding;

	if (!stuck && !places->killed && !error)
		return;
	finding = finding_new(findings, CAUSE_HANG_ODD_RANK,
			      stuck && !error ? SEVERITY_WARNING : SEVERITY_INFO, false);
	sighting_put_json(finding, job->id, place->example, place->class->comm);
	json_put(finding, "ranks", ranks_json(&place->ranks));
	json_put(finding, "nodes", hosts_json(&place->nodes));
	if (places->killed)
		json_put(finding, "time", json_time(place->example->time));
	json_put(finding, "notable", json_boolean(!error));
	finding_sign_text(finding, place->class->place);
	finding_what(finding, "in %s", place->class->place);
	finding_note(finding, "stack", class_frames_json(place->class));
	finding_note(finding, "others", json_pack("{ss,so}", "place", most->class->place,
						  "ranks", ranks_json(&most->ranks)));
	finding_say(finding, "Meanwhile %s %s in %s. %s", ranks_name(&most->ranks),
		    places->killed ? "waited" : "wait", most->class->place,
		    places->killed ? "That is one moment, at the kill: a rank that is merely slow looks the same." :
		    stuck ? "No rank moved while vmpin watched. That makes a suspect, and is no proof." :
		    "They were not seen to stand still.");
	if (error) {
		json_put(finding, "follows", json_text(error));
		finding_fix(finding, NEEDS_NOBODY, "Fix the error of that rank or its child first [%s].",
			    error);
	} else {
		finding_fix(finding, NEEDS_NOBODY, "%s", !place->class->mpi_call ?
			    "Find out what keeps this rank from the call that the others are in." :
			    "Make every rank reach the same collective calls in the same order, and give "
			    "each receive its send.");
	}
}

void diagnose_jobs(const struct jobs *jobs, json_t *findings)
{
	jobs_for_each(job, jobs) {
		struct places places = compare_places(job);

		array_for_each(place, &places)
			if (place->odd)
				explain(job, &places, place, findings);
	}
}

bool is_finding_of_job_rule(const json_t *finding)
{
	return finding_has_cause(finding, CAUSE_HANG_ODD_RANK);
}
