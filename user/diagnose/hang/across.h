/* SPDX-License-Identifier: GPL-2.0 */
/* Hangs that span processes. */
#ifndef VMPIN_DIAGNOSE_HANG_ACROSS_H
#define VMPIN_DIAGNOSE_HANG_ACROSS_H

#include "diagnose/finding.h"
#include "job/wait/node.h"

/* The first @asked of the processes are the ones that the user asked about. */
struct across {
	const struct node *node;
	struct node_waits waits;
	size_t asked;
	const struct events *deaths;	/* kills and crashes on the node */
	json_t *findings;
};

/* Appends one finding for each culprit that an asked process waits for. */
void diagnose_across(const struct across *across);

/* The rest is for the files of this folder. */
json_t *across_finding(const struct across *across, const struct wait *wait, enum cause cause,
		       enum severity severity);
/* Adds a line for the wait to the finding's table. */
void across_add_wait(json_t *finding, const struct wait *wait);

/* These are in dead_peer.c. @wait is on a mutex whose holder has died. */
void explain_dead_holder(const struct across *across, const struct wait *wait);
bool explain_lost_task(const struct across *across, const struct waits *parent);
/* Returns the thread that waits for a result of a multiprocessing.Pool, or NULL. */
const struct sample *thread_waiting_for_pool(const struct threads *threads);

#endif
