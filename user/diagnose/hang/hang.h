/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules for hangs share. They judge a live process and a killed one alike. */
#ifndef VMPIN_DIAGNOSE_HANG_HANG_H
#define VMPIN_DIAGNOSE_HANG_HANG_H

#include "diagnose/finding.h"

struct hang {
	const struct inquiry *inquiry;
	const struct threads *threads;
	bool all_seen;			/* no thread is missing */
	bool all_blocked;		/* so none is left to wake another */
};

struct hang hang_of(const struct inquiry *inquiry, const struct threads *threads);
/* Whether only another thread can end its wait, and that is no passing one. */
bool hang_is_blocked(const struct hang *hang, const struct sample *sample);
bool hang_waits_for_lock(const struct hang *hang, const struct sample *sample);

/* With the thread's stack and its wait. */
json_t *hang_finding(const struct hang *hang, const struct sample *sample, enum cause cause,
		     enum severity severity);
json_t *hang_evidence(const struct hang *hang, const struct sample *sample);
/* "was killed by SIGTERM from slurmstepd (pid 12)". Also notes that in the finding. */
const char *hang_tell_kill(const struct event *event, json_t *finding);

/* handler.c, deadlock.c and fork.c. Each returns whether its cause fits. */
bool explain_stuck_handler(const struct hang *hang);
bool explain_lock_cycle(const struct hang *hang);
bool explain_inherited_lock(const struct hang *hang);
bool explain_lost_threads(const struct hang *hang);
bool explain_dead_end(const struct hang *hang);

#endif
