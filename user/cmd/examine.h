/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that look for hangs do with the live processes that they have read. */
#ifndef VMPIN_CMD_EXAMINE_H
#define VMPIN_CMD_EXAMINE_H

#include "job/job.h"
#include "source/progress.h"

/* Appends the hangs of the processes. "check" has no need of this, as it runs every rule. */
void examine_hangs(struct source *source, struct processes *processes, json_t *findings);
/*
 * Watches the ranks among @processes, and adds them to @jobs. With @all, it adds the others too.
 * A plan without a duration is for a job that is about to be killed.
 */
void examine_jobs(struct source *source, struct processes *processes, bool all, struct jobs *jobs,
		  struct watch_plan plan);

#endif
