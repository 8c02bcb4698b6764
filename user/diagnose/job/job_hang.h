/* SPDX-License-Identifier: GPL-2.0 */
/* What the rules for a job that stands still share. */
#ifndef VMPIN_DIAGNOSE_JOB_JOB_HANG_H
#define VMPIN_DIAGNOSE_JOB_JOB_HANG_H

#include "diagnose/finding.h"
#include "job/place.h"
#include "job/wait/rank.h"

struct job_hang {
	const struct job *job;
	struct places places;
	struct rank_waits waits;
	json_t *findings;
	const struct hosts *unanswered;
};

/* Adds a finding about @suspect, or about the waiting ranks if that is NULL. It has evidence.waits. */
json_t *job_hang_finding(const struct job_hang *hang, enum cause cause, enum severity severity,
			 const struct rank_wait *suspect);
/* Says how well it is known that the waiting ranks do not move. */
void job_hang_say_proof(const struct job_hang *hang, json_t *finding);
bool job_hang_is_proven(const struct job_hang *hang);
/* Whether the rank is in a communication call, and was not seen to move. */
bool rank_stands_in_call(const struct rank_wait *wait);

/* These are in stopped.c, mpi.c and odd_rank.c. The first two return whether they fit. */
bool explain_stopped_rank(const struct job_hang *hang);
bool explain_mpi_hang(const struct job_hang *hang);
void explain_odd_ranks(const struct job_hang *hang);

#endif
