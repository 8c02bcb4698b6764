// SPDX-License-Identifier: GPL-2.0
/* fork.parent-death */
#include "diagnose/hang/hang.h"
#include "diagnose/rules.h"

static void explain(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct signal_note *sent = event->signals.items;
	const struct site *fork = event->threads.fork_site;
	json_t *finding;

	if (!sent || sent->parent_death != VMPIN_PARENT_THREAD_ENDED)
		return;
	finding = finding_add(inquiry, CAUSE_FORK_PARENT_DEATH, SEVERITY_ERROR);
	finding_what(finding, "it %s", hang_tell_kill(event, finding));
	finding_sign(finding, fork);
	finding_note(finding, "fork_stack", evidence_stack(fork));
	finding_say(finding, "It was forked%s, and asked for that signal with PR_SET_PDEATHSIG. The kernel "
			     "sends it when the thread that forked ends, although the parent lives on.",
		    words_in(fork));
	finding_fix(finding, NEEDS_NOBODY, "Fork from a thread that lives as long as the process does, such as "
					   "the main thread.");
}

const struct rule rule_parent_death = { .kind = VMPIN_EVENT_KIND_KILL, .explain = explain };
