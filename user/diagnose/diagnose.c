// SPDX-License-Identifier: GPL-2.0
#include "diagnose/diagnose.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/aftermath.h"
#include "diagnose/fork/dontcopy.h"
#include "diagnose/rules.h"

#define RULE_OF(constant, name, rule, ...) &rule_##rule,

static const struct rule *const rules[] = { CAUSES(RULE_OF) };

/* A library may take this long to free other registrations and retry a refused one. */
#define RETRY_NS NSEC_PER_SEC
#define LAUNCHER_NS (4 * NSEC_PER_SEC)

struct diagnosis {
	struct inquiry common;
	json_t *findings, *by_repeat_key;
	json_t **told;			/* the finding in which each event is told, or NULL */
};

/* Several causes may share a rule, which must run only once. */
static bool is_first_of_rule(enum cause cause)
{
	for (enum cause earlier = 0; earlier < cause; earlier++)
		if (rules[earlier] == rules[cause])
			return false;
	return true;
}

/* The module tells failures apart by address, but a user sees a repeated call as one failure. */
static const char *repeat_key(const struct event *event, const json_t *finding)
{
	const char *signature = json_get_text(finding, "signature");
	uint64_t path = stack_path(site_stack(event->site));
	uint64_t place = event->hole ? event->hole->start : 0;

	if (!place && event->kind == VMPIN_EVENT_KIND_UNREADABLE && event->maps.count)
		place = event->maps.items[0].start;
	/* After a refused registration, a library tries others from any call site. */
	if (event->kind == VMPIN_EVENT_KIND_PIN) {
		path = event->error;
		signature = finding_signature_without_site(finding, event->site);
	}
	return scratch("%d %" PRIu64 " %d %" PRIx64 " %" PRIx64 " %s %s", event->actor.pid,
		       event->actor.start_time, event->target_pid, path, place,
		       json_get_text(finding, "severity"), signature);
}

static void note_other_site(json_t *first, const struct event *event, const json_t *repeat)
{
	json_t *evidence = json_object_get(first, "evidence"), *sites, *site;
	const char *label = stack_label(site_stack(event->site));
	size_t i;

	if (!label || json_equal(json_object_get(first, "signature"),
				 json_object_get(repeat, "signature")))
		return;
	if (!json_object_get(evidence, "other_sites"))
		json_put(evidence, "other_sites", json_array());
	sites = json_object_get(evidence, "other_sites");
	json_array_foreach(sites, i, site)
		if (!strcmp(json_string_value(site), label))
			return;
	json_array_append_new(sites, json_text(label));
}

/* Adds @finding, or counts it as a repeat. Returns the finding that now covers the event. */
static json_t *add_or_count(struct diagnosis *diagnosis, const struct event *event, json_t *finding)
{
	const char *key = repeat_key(event, finding);
	json_t *first = json_object_get(diagnosis->by_repeat_key, key), *count;

	if (!first) {
		json_object_set_nocheck(diagnosis->by_repeat_key, key, finding);
		json_array_append(diagnosis->findings, finding);
		return finding;
	}
	count = json_object_get(first, "count");
	json_integer_set(count, json_integer_value(count) + (json_int_t)event_occurrences(event));
	json_put(first, "last_time", json_time(event->last_time));
	note_other_site(first, event, finding);
	return first;
}

/* Returns a new reference to the event's finding, or NULL. */
static json_t *explain(const struct diagnosis *diagnosis, const struct event *event,
		       json_t *failed_call)
{
	struct inquiry inquiry = diagnosis->common;
	json_t *finding;

	inquiry.actor = &event->actor;
	inquiry.event = event;
	inquiry.failed_call = failed_call;
	for (size_t i = 0; i < CAUSE_COUNT && !json_array_size(inquiry.findings); i++)
		if (rules[i]->kind == event->kind && rules[i]->explain && is_first_of_rule(i))
			rules[i]->explain(&inquiry);
	finding = json_incref(json_array_get(inquiry.findings, 0));
	json_array_clear(inquiry.findings);
	return finding;
}

static bool is_error(const json_t *finding)
{
	return finding && finding_severity(finding) == SEVERITY_ERROR;
}

/*
 * Returns a new reference to the last error before @death, or NULL. Sets @shown to whether this
 * answer includes that error.
 */
static json_t *error_before(const struct diagnosis *diagnosis, const struct event *death,
			    bool *shown)
{
	const struct events *history = diagnosis->common.history;
	json_t *last = NULL, *finding;
	uint64_t last_time = 0;

	array_for_each(call, history) {
		if (!aftermath_follows(death, call) || call->last_time < last_time)
			continue;
		finding = call->wanted ? json_incref(diagnosis->told[call - history->items]) :
					 explain(diagnosis, call, NULL);
		if (is_error(finding)) {
			json_decref(last);
			last = json_incref(finding);
			last_time = call->last_time;
			*shown = call->wanted;
		}
		json_decref(finding);
	}
	return last;
}

static json_t *tell(struct diagnosis *diagnosis, const struct event *event)
{
	json_t *failed_call = NULL, *finding, *told = NULL;
	bool shown = false;

	if (aftermath_is_death(event))
		failed_call = error_before(diagnosis, event, &shown);
	finding = explain(diagnosis, event, failed_call);
	if (finding && !(shown && json_object_get(finding, "follows")))
		told = add_or_count(diagnosis, event, finding);
	json_decref(finding);
	json_decref(failed_call);
	return told;
}

/* Once a job has another error, a rank's abort is only a consequence, and so becomes info. */
static void quiet_aborts(json_t *findings)
{
	json_t *failed_jobs = json_object(), *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (is_error(finding) && !finding_has_cause(finding, CAUSE_JOB_ABORTED))
			json_put(failed_jobs, job_key(job_id_of_json(finding)), json_true());
	json_array_foreach(findings, i, finding)
		if (finding_has_cause(finding, CAUSE_JOB_ABORTED) &&
		    json_object_get(failed_jobs, job_key(job_id_of_json(finding))))
			json_put(finding, "severity", json_text(severity_name(SEVERITY_INFO)));
	json_decref(failed_jobs);
}

/* Returns the finding of each event, in an array that the caller frees. */
static json_t **tell_all(const struct node *node, const struct events *events, json_t *findings)
{
	struct rank *ranks = xzalloc(events->count * sizeof(*ranks));
	struct diagnosis diagnosis = {
		.common = { .node = node, .history = events, .findings = json_array(),
			    .rules = rules, .ranks = ranks },
		.findings = findings,
		.by_repeat_key = json_object(),
		.told = xzalloc(events->count * sizeof(json_t *)),
	};

	for (size_t i = 0; i < events->count; i++)
		ranks[i] = rank_of(&events->items[i].actor);
	for (size_t i = 0; i < events->count; i++)
		if (events->items[i].wanted)
			diagnosis.told[i] = tell(&diagnosis, &events->items[i]);
	quiet_aborts(findings);
	free(ranks);
	json_decref(diagnosis.common.findings);
	json_decref(diagnosis.by_repeat_key);
	return diagnosis.told;
}

void diagnose_events(const struct node *node, const struct events *events, json_t *findings)
{
	free(tell_all(node, events, findings));
}

json_t *diagnose_each_event(const struct node *node, const struct events *events)
{
	json_t *findings = json_array(), *each = json_array();
	json_t **told = tell_all(node, events, findings);

	for (size_t i = 0; i < events->count; i++)
		json_array_append(each, told[i] ?: json_null());
	free(told);
	json_decref(findings);
	return each;
}

bool diagnose_may_change(const struct event *event, uint64_t now)
{
	/* The process's threads die one by one, and the launcher may then kill the other ranks. */
	if (event->kind == VMPIN_EVENT_KIND_KILL || event->kind == VMPIN_EVENT_KIND_EXIT)
		return now < event->first_time + LAUNCHER_NS;
	if (event->ending_time)
		return false;
	switch (event->kind) {
	case VMPIN_EVENT_KIND_MAPPING:
	case VMPIN_EVENT_KIND_TOO_LONG:
	case VMPIN_EVENT_KIND_VERB:
		return now < event->last_time + GIVING_UP_NS;
	case VMPIN_EVENT_KIND_FORK:
		return event->fork_stage == VMPIN_STAGE_SECCOMP && now < event->first_time + RETRY_NS;
	case VMPIN_EVENT_KIND_PIN:
		return now < event->first_time + RETRY_NS;
	default:
		return false;
	}
}

void diagnose_process(const struct node *node, const struct process *process, json_t *findings)
{
	const struct inquiry inquiry = {
		.node = node, .actor = &process->actor, .findings = findings
	};

	if (process->unseen) {
		rule_denial.predict(&inquiry, process);
		return;
	}
	for (size_t i = 0; i < CAUSE_COUNT; i++)
		if (rules[i]->predict && is_first_of_rule(i))
			rules[i]->predict(&inquiry, process);
}

void diagnose_parent(const struct node *node, const struct process *process,
		     const struct events *events, json_t *findings)
{
	struct process rest = *process;

	explain_children(node, &rest, events, findings);
	diagnose_process(node, &rest, findings);
	free(rest.hidden.items);
}

void diagnose_hangs(const struct node *node, const struct processes *processes, json_t *findings)
{
	array_for_each(process, processes)
		rule_hang.predict(&(struct inquiry){
			.node = node, .actor = &process->actor, .findings = findings
		}, process);
}

void diagnose_orphans(const struct node *node, const struct orphans *orphans, json_t *findings)
{
	array_for_each(orphan, orphans)
		rule_orphaned.orphan(&(struct inquiry){
			.node = node, .actor = &orphan->actor, .findings = findings
		}, orphan);
}
