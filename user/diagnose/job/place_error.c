// SPDX-License-Identifier: GPL-2.0
#include "diagnose/job/place_error.h"

const char *error_at_place(const struct job *job, const struct place *place, const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		struct ranks ranks;

		if ((finding_severity(finding) != SEVERITY_ERROR && !finding_has_cause(finding, CAUSE_HANG_IO) &&
		     (place || !json_get_flag(json_object_get(finding, "evidence"), "after_a_failure"))) ||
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
