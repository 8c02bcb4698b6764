// SPDX-License-Identifier: GPL-2.0
/* job.open-files */
#include "diagnose/crash/abort.h"
#include "diagnose/rules.h"

static const char *commonest(const struct vmpin_descriptors *held)
{
	uint64_t half = ((uint64_t)held->sockets + held->pipes + held->files + held->others) / 2;

	return held->sockets > half ? "sockets" : held->pipes > half ? "pipes" : held->files > half ? "files" :
	       held->others > half ? "devices, event descriptors or the like" : NULL;
}

static void explain(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct vmpin_descriptors *held = event->descriptors.data;
	json_t *finding;

	if (event->descriptors.size < sizeof(*held))
		return;
	finding = finding_add(inquiry, CAUSE_JOB_OPEN_FILES, SEVERITY_ERROR);
	finding_what(finding, "exited with status %u%s", event->exit_status, words_in(event->site));
	finding_note(finding, "RLIMIT_NOFILE", json_count(held->limit));
	finding_note(finding, "hard_limit", json_count(held->hard_limit));
	finding_note(finding, "open", json_count(held->open));
	finding_note(finding, "most_are", json_text(commonest(held)));
	finding_say(finding, "It had %u descriptors open, and RLIMIT_NOFILE allows %u%s%s. That it failed for "
			     "want of one is inferred.", held->open, held->limit,
		    commonest(held) ? ". Most of them were " : "", commonest(held) ?: "");
	say_ranks_killed_after(inquiry, finding);
	if (held->hard_limit > held->limit)
		finding_fix(finding, NEEDS_NOBODY, "Run 'ulimit -n %u' before the job, on every node. If the "
			    "number keeps growing, close what is no longer used.", held->hard_limit);
	else
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Raise the hard limit: nofile in limits.conf, or "
			    "LimitNOFILE for the scheduler's daemon. Or close what is no longer used.");
}

const struct rule rule_open_files = { .kind = VMPIN_EVENT_KIND_EXIT, .explain = explain };
