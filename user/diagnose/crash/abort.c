// SPDX-License-Identifier: GPL-2.0
/* job.aborted */
#include "diagnose/aftermath.h"
#include "diagnose/rules.h"

static void explain_exit(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	json_t *finding;

	if (!aftermath_is_death(event))
		return;
	finding = finding_add(inquiry, CAUSE_JOB_ABORTED,
			      inquiry->failed_call ? SEVERITY_INFO : SEVERITY_WARNING);
	finding_what(finding, "%s%s", event->signal ?
		     scratch("killed by %s", words_signal(event->signal)) :
		     scratch("exited with status %u", event->exit_status), words_in(event->site));
	finding_note(finding, "exit_status",
		     event->signal ? json_null() : json_count(event->exit_status));
	if (inquiry->failed_call) {
		aftermath_yield(inquiry, finding);
		return;
	}
	finding_say(finding, "The program, or a library that it called, chose to stop. vmpin saw no "
			     "call fail in that thread just before it.");
	finding_fix(finding, NEEDS_NOBODY,
		    "Read what this rank printed last, and the code that calls MPI_Abort.");
}

const struct rule rule_abort = { .kind = VMPIN_EVENT_KIND_EXIT, .explain = explain_exit };
