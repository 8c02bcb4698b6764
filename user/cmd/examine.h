/* SPDX-License-Identifier: GPL-2.0 */
/* What "check" and "run --check" do with the live processes that they have read. */
#ifndef VMPIN_CMD_EXAMINE_H
#define VMPIN_CMD_EXAMINE_H

#include "job/job.h"
#include "source/source.h"

/* Watches the MPI ranks among @processes, and adds them to @jobs. With @all, the others too. */
void examine_jobs(struct source *source, struct processes *processes, bool all, struct jobs *jobs);

#endif
