// SPDX-License-Identifier: GPL-2.0
#include "diagnose/rdma/port_errors.h"

/* The names are those of mlx5 and Soft-RoCE. The first row that has a counter that rose gives the fix. */
static const struct {
	const char *counters;
	enum needs needs;
	const char *meaning, *fix;
} kinds[] = {
	{ "*/link_downed", NEEDS_ADMINISTRATOR, "The link went down",
	  "Check the cable and the switch's port, and read dmesg." },
	{ "*_access_errors", NEEDS_NOBODY, "An access did not fit a registration (IBV_WC_REM_ACCESS_ERR)",
	  "Keep the memory registered until the peer is done, and check the key, the range and the access flags." },
	{ "*rnr_*", NEEDS_NOBODY, "A peer had no receive posted (IBV_WC_RNR_RETRY_EXC_ERR)",
	  "Post receives before the peer sends, or set rnr_retry to 7, which retries for ever." },
	{ "*_exceeded*", NEEDS_NOBODY, "A peer did not answer (IBV_WC_RETRY_EXC_ERR)",
	  "Find out whether the peer had ended: ask 'vmpin why' on its node. If not, check that both sides use "
	  "the right GID index, queue pair number and MTU, and then the network between them." },
	{ "*", NEEDS_NOBODY, "A work request failed",
	  "Look at the status of the first work completion that failed, on both sides." },
};

static const struct event *first_to_fail_with_pins(const struct events *events)
{
	array_for_each(event, events)
		if (event->kind == VMPIN_EVENT_KIND_EXIT && (event->exit_status || event->signal) &&
		    event->usage.pins_made.value)
			return event;
	return NULL;
}

/* A rank that dies leaves its peers without answers. But an abort may be the library giving up. */
static bool has_other_cause(const json_t *findings)
{
	const json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding)
		if (finding_severity(finding) == SEVERITY_ERROR && !finding_has_cause(finding, CAUSE_JOB_ABORTED) &&
		    !(finding_has_cause(finding, CAUSE_CRASH_FAULT) &&
		      same_text(json_get_text(json_object_get(finding, "evidence"), "signal"), "SIGABRT")))
			return true;
	return false;
}

void diagnose_port_errors(const struct node *node, const struct events *events, const struct port_errors *before,
			  const struct port_errors *after, json_t *findings)
{
	const struct event *failed = first_to_fail_with_pins(events);
	const char *counter, *list = NULL;
	json_t *risen = json_object(), *count, *finding;
	bool is_shared = before->is_in_use || after->is_in_use, is_explained = has_other_cause(findings);
	size_t kind = ARRAY_SIZE(kinds) - 1;

	json_object_foreach(before->counts, counter, count) {
		json_int_t rise = json_get_number(after->counts, counter) - json_integer_value(count);

		if (rise <= 0)
			continue;
		json_put(risen, counter, json_integer(rise));
		list = words_append(list, scratch("%s rose by %s", counter, words_number(rise)));
		for (size_t i = 0; i < kind; i++)
			if (matches_any(counter, NAMES(kinds[i].counters)))
				kind = i;
	}
	if (!failed || !list)
		return json_decref(risen);
	finding = finding_add(&(struct inquiry){ .node = node, .actor = &failed->actor, .findings = findings },
			      CAUSE_RDMA_FAULT, is_explained || is_shared ? SEVERITY_INFO : SEVERITY_WARNING);
	json_put(finding, "notable", json_boolean(!is_explained));
	finding_sign_text(finding, kinds[kind].counters);
	finding_note(finding, "counters", risen);
	finding_what(finding, "failed, in a job during which error counters rose");
	finding_say(finding, "%s: %s. Every job on the node adds to these counters, %s.", kinds[kind].meaning, list,
		    is_shared ? "and others had memory pinned too" : "so that this one did is inferred");
	finding_fix(finding, kinds[kind].needs, "%s", kinds[kind].fix);
}
