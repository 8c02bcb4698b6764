// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/first_error.h"

#include <inttypes.h>

#include "diagnose/diagnose.h"
#include "diagnose/finding.h"
#include "diagnose/fold.h"
#include "lib/arena.h"
#include "lib/complain.h"
#include "output/text.h"
#include "source/enrich.h"

/* Marks the events that are new and settled as wanted. Returns whether others are too young. */
static bool choose_unjudged(struct first_error *first_error, struct events *events)
{
	uint64_t settled = wall_ns() - FIRST_ERROR_PAUSE_NS;
	json_t *judged = json_object();
	bool young = false;

	array_for_each(event, events) {
		const char *id = scratch("%" PRIu64, event->id);

		if (event->first_time > settled || diagnose_may_change(event, wall_ns())) {
			young = true;
			continue;
		}
		event->wanted = !json_object_get(first_error->judged, id);
		json_put(judged, id, json_true());
	}
	json_decref(first_error->judged);
	first_error->judged = judged;
	return young;
}

/* This polls, since a user may have fewer notified listeners than a node has ranks. */
void first_error_look(struct first_error *first_error, struct source *source, uint64_t tag)
{
	struct event_filter filter = { .tag = tag, .after_stamp = first_error->stamp };
	struct events news, events;
	json_t *findings;

	arena_release();
	if (source_read_events(source, &filter, &news) || !news.count)
		return;
	source_refresh(source);
	filter.after_stamp = 0;
	if (source_read_events(source, &filter, &events))
		return;
	if (!choose_unjudged(first_error, &events))
		first_error->stamp = source->status.stamp;
	enrich_events(&events);
	findings = json_array();
	diagnose_events(&source->node, &events, findings);
	first_error_tell(first_error, findings);
	json_decref(findings);
}

/* Tells the first of @findings that is at least of this severity, and returns it; or NULL. */
static json_t *tell(const struct first_error *first_error, const json_t *findings, enum severity least,
		    const char *preamble)
{
	json_t *folded = fold_findings(findings), *finding, *told = NULL;
	struct terminal term = term_open(stderr);
	size_t i;

	json_array_foreach(folded, i, finding) {
		if (told || finding_severity(finding) < least)
			continue;
		told = json_incref(finding);
		fputc('\n', stderr);
		complain("%s", preamble);
		text_print_finding(&term, finding, first_error->verbose);
		fflush(stderr);
	}
	json_decref(folded);
	return told;
}

void first_error_tell(struct first_error *first_error, const json_t *findings)
{
	first_error->told = first_error->told ?:
			    tell(first_error, findings, SEVERITY_ERROR,
				 "the job is still running, and this is its first error:");
}

void first_error_tell_hang(struct first_error *first_error, const json_t *findings)
{
	if (!first_error->hang && !starts_with(json_get_text(first_error->told, "cause"), "hang."))
		first_error->hang = tell(first_error, findings, SEVERITY_WARNING, "the job stands still:");
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Later events can change what a finding is, or add to its story. */
static bool tells_the_same(const json_t *a, const json_t *b)
{
	return same_member(a, b, "signature") && same_member(a, b, "severity") &&
	       same_member(a, b, "pid") &&
	       json_array_size(json_object_get(a, "explanation")) <=
	       json_array_size(json_object_get(b, "explanation"));
}

/* Returns whether the finding that was @told is still among the @folded ones, or none was told. */
static bool mark_told(const json_t *told, json_t *folded)
{
	json_t *finding;
	size_t i;

	json_array_foreach(told ? folded : NULL, i, finding) {
		if (tells_the_same(finding, told)) {
			json_put(finding, TEXT_TOLD, json_true());
			return true;
		}
	}
	return !told;
}

void first_error_conclude(const struct first_error *first_error, json_t *folded)
{
	bool error_stands = mark_told(first_error->told, folded);

	if (!mark_told(first_error->hang, folded) || !error_stands)
		complain("more is known now, and this replaces the error above:");
}
