// SPDX-License-Identifier: GPL-2.0
#include "diagnose/diagnose.h"

#include <inttypes.h>
#include <stdlib.h>

#include "diagnose/rules.h"

static void (*const explainers[])(const struct inquiry *) = {
	[VMPIN_EVENT_KIND_HOLE_FAULT] = explain_hole_fault,
	[VMPIN_EVENT_KIND_CRASH] = explain_crash,
	[VMPIN_EVENT_KIND_OOM] = explain_oom,
	[VMPIN_EVENT_KIND_FORK] = explain_fork,
	[VMPIN_EVENT_KIND_DENIED] = explain_denied,
	[VMPIN_EVENT_KIND_UNREADABLE] = explain_unreadable,
	[VMPIN_EVENT_KIND_PIN] = explain_registration,
};

static void (*const predictors[])(const struct inquiry *, const struct process *) = {
	predict_stuck, predict_stale, predict_holes, predict_inheritance, predict_fork,
	predict_memlock, predict_map_count, predict_denied, predict_unreadable,
};

/* The module tells failures apart by address. To a user, one call that keeps failing is one. */
static const char *repeat_key(const struct event *event, const json_t *finding)
{
	uint64_t path = stack_path(site_stack(event->site));
	uint64_t place = event->hole ? event->hole->start : 0;

	if (!place && event->kind == VMPIN_EVENT_KIND_UNREADABLE && event->maps.count)
		place = event->maps.items[0].start;
	return scratch("%d %" PRIu64 " %d %" PRIx64 " %" PRIx64 " %s %s", event->actor.pid,
		       event->actor.start_time, event->target_pid, path, place,
		       json_get_text(finding, "severity"), json_get_text(finding, "signature"));
}

static void add_or_count(json_t *findings, json_t *seen, const struct event *event, json_t *finding)
{
	const char *key = repeat_key(event, finding);
	json_t *first = json_object_get(seen, key), *count;

	if (!first) {
		json_object_set_nocheck(seen, key, finding);
		json_array_append(findings, finding);
		return;
	}
	count = json_object_get(first, "count");
	json_integer_set(count, json_integer_value(count) + (json_int_t)event->count);
	json_put(first, "last_time", json_time(event->last_time));
}

void diagnose_events(const struct node *node, const struct events *events, json_t *findings)
{
	json_t *seen = json_object(), *fresh = json_array();
	struct rank *ranks = xzalloc(events->count * sizeof(*ranks));

	for (size_t i = 0; i < events->count; i++)
		ranks[i] = rank_of(&events->items[i].actor);
	array_for_each(event, events) {
		const struct inquiry inquiry = { node, &event->actor, event, events, fresh, ranks };

		if (!event->wanted || event->kind >= ARRAY_SIZE(explainers))
			continue;
		explainers[event->kind](&inquiry);
		if (json_array_size(fresh))
			add_or_count(findings, seen, event, json_array_get(fresh, 0));
		json_array_clear(fresh);
	}
	free(ranks);
	json_decref(fresh);
	json_decref(seen);
}

void diagnose_process(const struct node *node, const struct process *process, json_t *findings)
{
	const struct inquiry inquiry = {
		.node = node, .actor = &process->actor, .findings = findings
	};

	if (process->unseen) {
		predict_denied(&inquiry, process);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(predictors); i++)
		predictors[i](&inquiry, process);
}
