/* SPDX-License-Identifier: GPL-2.0 */
/* Adds live processes and recorded events to the model of their jobs. */
#ifndef VMPIN_JOB_COLLECT_H
#define VMPIN_JOB_COLLECT_H

#include "job/job.h"
#include "job/snapshot.h"

/* Lists the actor among the watched ranks of its job, if it is a rank. */
void collect_rank(struct jobs *jobs, const struct actor *actor);
/* The threads must have been unwound. @look is from job_look(). */
void collect_threads(struct jobs *jobs, const struct snapshots *snapshots, const char *host,
		     uint64_t look);
/* Adds the ranks whose own process ended badly, and returns whether there are any. */
bool collect_endings(struct jobs *jobs, const struct events *events, const char *node);
/* @wait_status is as waitpid() gives it. */
struct ending *collect_ending(struct job *job, const char *node, int wait_status);

#endif
