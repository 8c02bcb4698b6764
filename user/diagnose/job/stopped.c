// SPDX-License-Identifier: GPL-2.0
/* hang.stopped, for a rank */
#include "diagnose/hang/stop.h"
#include "diagnose/job/job_hang.h"

/* A job that its scheduler has suspended whole has no rank that waits, and so gets no finding. */
bool explain_stopped_rank(const struct job_hang *hang)
{
	const struct rank_wait *stopped = NULL;
	bool others_wait = false, all_stuck = true;
	const struct sighting *rank;
	json_t *finding;

	array_for_each(wait, &hang->waits) {
		if (!stopped && wait->sighting->class->stopped_by && wait->node->stuck)
			stopped = wait;
		others_wait |= rank_stands_in_call(wait);
		all_stuck &= wait->node->stuck;
	}
	if (!stopped || !others_wait)
		return stopped;
	rank = stopped->sighting;
	/* Somebody may be at work in the debugger. */
	finding = job_hang_finding(hang, CAUSE_HANG_STOPPED,
				   all_stuck && job_hang_is_proven(hang) && !is_by_tracer(rank->class->stopped_by) ?
				   SEVERITY_ERROR : SEVERITY_WARNING, stopped);
	explain_stop(finding, rank->class->stopped_by, rank->pid, rank->asleep,
		     scratch(" in %s", rank->class->place));
	job_hang_say_proof(hang, finding);
	return true;
}
