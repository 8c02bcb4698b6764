// SPDX-License-Identifier: GPL-2.0
/* Explains ptrace.too-long: process_vm_readv or process_vm_writev stopped just short of 2 GiB. */
#include <inttypes.h>

#include "diagnose/aftermath.h"
#include "diagnose/rules.h"

static void explain_too_long(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	bool continued = event->flags & VMPIN_EVENT_RECOVERED;
	/* A call for the rest is recorded only when it returns, which may take a while. */
	bool may_continue = !event->ending_time &&
			    inquiry->node->time < event->last_time + GIVING_UP_NS;
	uint64_t cap = event->asked - event->length;
	json_t *finding = finding_add(inquiry, CAUSE_PTRACE_TOO_LONG,
				      continued || may_continue ? SEVERITY_INFO : SEVERITY_ERROR);

	finding_note(finding, "cap", json_count(cap));
	finding_note(finding, "length", json_count(event->asked));
	finding_what(finding, "%s on pid %d moved %" PRIu64 " of %" PRIu64 " bytes%s",
		     words_call(event), event->target_pid, cap, event->asked, words_in(event->site));
	finding_say(finding,
		    "One call moves at most %" PRIu64 " bytes, just under 2 GiB, and returns that "
		    "count with no errno. %s", cap,
		    continued ? "The thread then asked for the rest, as it should." :
		    may_continue ? "The thread may yet ask for the rest." :
		    scratch("The thread did not ask for the other %s.", words_size(event->length)));
	aftermath_say_exit(inquiry, finding);
	finding_fix(finding, NEEDS_NOBODY,
		    "Call again for the rest after a short count. If the call is an MPI library's, "
		    "send messages of under 2 GiB, or take a newer release of it.");
}

const struct rule rule_too_long = {
	.kind = VMPIN_EVENT_KIND_TOO_LONG, .explain = explain_too_long
};
