/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules for hangs share. They judge a live process and a killed one alike. */
#ifndef VMPIN_DIAGNOSE_HANG_HANG_H
#define VMPIN_DIAGNOSE_HANG_HANG_H

#include "diagnose/finding.h"
#include "job/wait/wait.h"

struct hang {
	const struct inquiry *inquiry;
	const struct threads *threads;
	struct waits waits;
	bool all_blocked;		/* no thread is left to wake another */
};

struct hang hang_of(const struct inquiry *inquiry, const struct threads *threads);
/* The wait of the thread that threads_main() gives, or NULL. */
const struct wait *hang_main_wait(const struct hang *hang);
bool is_blocked_on_lock(const struct wait *wait);

/* Adds a finding that has the thread's stack and its wait. */
json_t *hang_finding(const struct hang *hang, const struct wait *wait, enum cause cause,
		     enum severity severity);
json_t *hang_evidence(const struct wait *wait);
/* Notes the signals in the finding, and returns "was killed by SIGTERM from slurmstepd (pid 12)". */
const char *hang_tell_kill(const struct event *event, json_t *finding);

/* These are in handler.c, deadlock.c, fork.c and python.c. Each returns whether its cause fits. */
bool explain_stuck_handler(const struct hang *hang);
bool explain_lock_cycle(const struct hang *hang);
bool explain_inherited_lock(const struct hang *hang);
bool explain_lost_threads(const struct hang *hang);
bool explain_dead_end(const struct hang *hang);
bool explain_python_locks(const struct hang *hang);

#endif
