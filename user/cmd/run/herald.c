// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/herald.h"

#include <inttypes.h>

#include "diagnose/diagnose.h"
#include "lib/arena.h"
#include "lib/complain.h"
#include "model/cause.h"
#include "output/fold.h"
#include "output/text.h"
#include "source/enrich.h"

/* Returns whether some are too young. */
static bool choose_unjudged(struct herald *herald, struct events *events)
{
	uint64_t settled = wall_ns() - HERALD_PAUSE_NS;
	json_t *judged = json_object();
	bool young = false;

	array_for_each(event, events) {
		const char *id = scratch("%" PRIu64, event->id);

		if (event->first_time > settled || diagnose_may_change(event, wall_ns())) {
			young = true;
			continue;
		}
		event->wanted = !json_object_get(herald->judged, id);
		json_put(judged, id, json_true());
	}
	json_decref(herald->judged);
	herald->judged = judged;
	return young;
}

/* The module's bell would save the looks, but a user has fewer of those than a node has ranks. */
void herald_look(struct herald *herald, struct source *source, uint64_t tag)
{
	struct event_filter filter = { .tag = tag, .after_stamp = herald->stamp };
	struct events news = {}, events = {};
	json_t *findings;

	arena_release();
	if (module_read_events(&source->link, &filter, &news) || !news.count)
		return;
	source_refresh(source);
	filter.after_stamp = 0;
	if (source->module_error || module_read_events(&source->link, &filter, &events))
		return;
	if (!choose_unjudged(herald, &events))
		herald->stamp = source->status.stamp;
	enrich_events(&events);
	findings = json_array();
	diagnose_events(&source->node, &events, findings);
	herald_tell(herald, findings);
	json_decref(findings);
}

void herald_tell(struct herald *herald, const json_t *findings)
{
	json_t *folded = fold_findings(findings), *finding;
	struct page page = page_open(stderr);
	size_t i;

	json_array_foreach(folded, i, finding) {
		if (herald->told ||
		    severity_from_name(json_get_text(finding, "severity")) != SEVERITY_ERROR)
			continue;
		herald->told = json_incref(finding);
		fputc('\n', stderr);
		complain("the job is still running, and this is its first error:");
		text_print_finding(&page, finding, herald->verbose);
		fflush(stderr);
	}
	json_decref(folded);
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

void herald_conclude(const struct herald *herald, json_t *folded)
{
	json_t *finding;
	size_t i;

	if (!herald->told)
		return;
	json_array_foreach(folded, i, finding) {
		if (tells_the_same(finding, herald->told)) {
			json_put(finding, TEXT_TOLD, json_true());
			return;
		}
	}
	complain("more is known now, and this replaces the error above:");
}
