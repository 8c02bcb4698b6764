// SPDX-License-Identifier: GPL-2.0
/*
 * @memory has three members. "loaded" is the time at which the module was loaded, "totals" has a
 * count for each cause, and "events" says by id how many repeats of each event have been dealt
 * with.
 */
#include "diagnose/counters.h"

#include <inttypes.h>

#include "diagnose/diagnose.h"
#include "model/cause.h"

static void reset_after_reload(json_t *memory, uint64_t loaded)
{
	if ((uint64_t)json_get_number(memory, "loaded") == loaded &&
	    json_is_object(json_object_get(memory, "totals")))
		return;
	json_object_clear(memory);
	json_put(memory, "loaded", json_count(loaded));
	json_put(memory, "totals", json_object());
}

/* Adds the event's repeats beyond the first @done to its cause's total. Returns the new @done. */
static uint64_t count_event(json_t *totals, const struct node *node, const struct event *event,
			    const json_t *finding, uint64_t done)
{
	const char *cause = json_get_text(finding, "cause");

	if (event->count <= done || diagnose_may_change(event, node->time))
		return done;
	if (cause && severity_from_name(json_get_text(finding, "severity")) != SEVERITY_INFO) {
		json_put(totals, cause,
			 json_count(json_get_number(totals, cause) + event->count - done));
		return event->count;
	}
	/*
	 * A harmless event may yet become an error while its process lives. Afterwards the event
	 * could become an error only if the event that explains it were evicted, which is no new
	 * failure.
	 */
	return event->ending_time && event->ending_time < node->time ? event->count : done;
}

json_t *counters_update(json_t *memory, const struct node *node, const struct events *events)
{
	json_t *findings = diagnose_each_event(node, events), *on_record = json_object();
	json_t *totals, *before;

	reset_after_reload(memory, node->module->loaded);
	totals = json_object_get(memory, "totals");
	before = json_object_get(memory, "events");
	for (size_t i = 0; i < events->count; i++) {
		const char *id = scratch("%" PRIu64, events->items[i].id);
		uint64_t done = count_event(totals, node, &events->items[i],
					    json_array_get(findings, i), json_get_number(before, id));

		if (done)
			json_put(on_record, id, json_count(done));
	}
	/* An evicted event never returns, so its id is forgotten. */
	json_put(memory, "events", on_record);
	json_decref(findings);
	return totals;
}
