// SPDX-License-Identifier: GPL-2.0
/* job.open-files */
#include <signal.h>

#include "diagnose/crash/abort.h"
#include "diagnose/rules.h"

static const char *commonest(const struct vmpin_descriptors *held)
{
	uint64_t half = ((uint64_t)held->sockets + held->pipes + held->files + held->others) / 2;

	return held->sockets > half ? "sockets" : held->pipes > half ? "pipes" : held->files > half ? "files" :
	       held->others > half ? "devices, event descriptors or the like" : NULL;
}

static const struct vmpin_descriptors *held_at(const struct event *exit)
{
	return exit->descriptors.size >= sizeof(struct vmpin_descriptors) ? exit->descriptors.data : NULL;
}

static void say_held(const struct inquiry *inquiry, const struct vmpin_descriptors *held, json_t *finding)
{
	finding_note(finding, "RLIMIT_NOFILE", json_count(held->limit));
	finding_note(finding, "hard_limit", json_count(held->hard_limit));
	finding_note(finding, "open", json_count(held->open));
	finding_note(finding, "most_are", json_text(commonest(held)));
	if (held->were_closed)
		finding_say(finding, "It seems to have used up the %u descriptors that RLIMIT_NOFILE allows, and closed "
				     "them before its exit, as Python does after an exception. When it ran out is not "
				     "known: look for \"Too many open files\" in its output.", held->limit);
	else
		finding_say(finding, "It had %u descriptors open, and RLIMIT_NOFILE allows %u%s%s. That it failed "
				     "for want of one is inferred.", held->open, held->limit,
			    commonest(held) ? ". Most of them were " : "", commonest(held) ?: "");
	say_ranks_killed_after(inquiry, finding);
	if (held->hard_limit > held->limit)
		finding_fix(finding, NEEDS_NOBODY, "Run 'ulimit -n %u' before the job, on every node. If the "
			    "number keeps growing, close what is no longer used.", held->hard_limit);
	else
		finding_fix(finding, NEEDS_ADMINISTRATOR, "Raise the hard limit: nofile in limits.conf, or "
			    "LimitNOFILE for the scheduler's daemon. Or close what is no longer used.");
}

static void explain_exit(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct vmpin_descriptors *held = held_at(event);
	json_t *finding;

	/* A rank that ends its job is an error, which a mere suspicion must not replace. */
	if (!held || event->signal || (held->were_closed && event->site && image_has_mpi(event->site->image)))
		return;
	finding = finding_add(inquiry, CAUSE_JOB_OPEN_FILES, held->were_closed ? SEVERITY_WARNING : SEVERITY_ERROR);
	finding_what(finding, "exited with status %u%s", event->exit_status, words_in(event->site));
	say_held(inquiry, held, finding);
}

/*
 * An unchecked fopen() leads to a null pointer, and a checked one to an abort. Nothing is closed on that
 * way, so at most one descriptor is free: pipe() needs two.
 */
static bool explain_crash(const struct inquiry *inquiry, const struct death *death)
{
	if (death->signal != SIGABRT && !(death->address.known && death->address.value < inquiry->node->page_size))
		return false;
	array_for_each(exit, inquiry->history) {
		const struct vmpin_descriptors *held = held_at(exit);

		if (held && held->open + 1 >= held->limit && actor_same(&exit->actor, inquiry->actor)) {
			say_held(inquiry, held, crash_finding(inquiry, death, CAUSE_JOB_OPEN_FILES, SEVERITY_ERROR));
			return true;
		}
	}
	return false;
}

const struct rule rule_open_files = {
	.kind = VMPIN_EVENT_KIND_EXIT, .explain = explain_exit, .crash = explain_crash
};
