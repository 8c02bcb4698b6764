// SPDX-License-Identifier: GPL-2.0
#include "diagnose/hang/odd_rank.h"

#include "diagnose/finding.h"

/* With more, the ranks are merely scattered. */
#define MOST_ODD_PLACES 4

static size_t count_ranks(const json_t *place)
{
	return json_array_size(json_object_get(place, "ranks"));
}

static bool is_set(const json_t *place, const char *key)
{
	return json_is_true(json_object_get(place, key));
}

static json_t *new_finding(const json_t *place, enum severity severity)
{
	static const char *const members[] = {
		"pid", "rank", "ranks", "job", "scheduler_job", "launcher", "node", "nodes", "comm", "uid",
		"start_time",
	};
	json_t *finding = json_pack("{ss,ss,ss,ss,so,si,s[],s{}}",
				    "cause", cause_name(CAUSE_HANG_ODD_RANK),
				    "severity", severity_name(severity),
				    "summary", cause_summary(CAUSE_HANG_ODD_RANK, false),
				    "fix", "",
				    "signature", json_sprintf("%s|%s", cause_name(CAUSE_HANG_ODD_RANK),
							      json_get_text(place, "place")),
				    "count", 1, "explanation", "evidence");

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		json_object_set(finding, members[i], json_object_get(place, members[i]) ?: json_null());
	if (is_set(place, "killed"))
		json_object_set(finding, "time", json_object_get(place, "time"));
	return finding;
}

static json_t *explain(const json_t *place, const json_t *most, bool stuck)
{
	const char *error = json_get_text(place, "error");
	json_t *finding = new_finding(place, stuck && !error ? SEVERITY_WARNING : SEVERITY_INFO);
	bool killed = is_set(place, "killed");

	json_put(finding, "what", json_sprintf("in %s", json_get_text(place, "place")));
	json_put(finding, "notable", json_boolean(!error));
	finding_note(finding, "stack", json_incref(json_object_get(place, "frames")) ?: json_null());
	finding_note(finding, "others", json_pack("{sO,sO}", "place", json_object_get(most, "place"),
						  "ranks", json_object_get(most, "ranks")));
	finding_say(finding, "Meanwhile %s %s in %s. %s", json_get_text(most, "who"),
		    killed ? "waited" : "wait", json_get_text(most, "place"),
		    killed ? "That is one moment, at the kill: a rank that is merely slow looks the same." :
		    stuck ? "No rank moved while vmpin watched. That makes a suspect, and is no proof." :
		    "They were not seen to stand still.");
	if (error) {
		json_put(finding, "follows", json_text(error));
		finding_fix(finding, NEEDS_NOBODY, "Fix the error of that rank or its child first [%s].",
			    error);
	} else {
		finding_fix(finding, NEEDS_NOBODY, "%s", !json_get_text(place, "mpi_call") ?
			    "Find out what keeps this rank from the call that the others are in." :
			    "Make every rank reach the same collective calls in the same order, and give "
			    "each receive its send.");
	}
	return finding;
}

void diagnose_odd_ranks(const json_t *places, json_t *findings)
{
	const json_t *most = json_array_get(places, 0), *place;
	size_t ranks = 0, i;
	bool stuck = true;

	json_array_foreach(places, i, place) {
		ranks += count_ranks(place);
		stuck &= is_set(place, "still");
	}
	if (!json_get_text(most, "mpi_call") || 2 * count_ranks(most) <= ranks ||
	    json_array_size(places) > 1 + MOST_ODD_PLACES)
		return;
	/* A rank that was not seen may be the slow one that all of these wait for. */
	stuck &= ranks >= (size_t)json_get_number(most, "size");
	json_array_foreach(places, i, place)
		if (i && (stuck || is_set(place, "killed") || json_get_text(place, "error")))
			json_array_append_new(findings, explain(place, most, stuck));
}
