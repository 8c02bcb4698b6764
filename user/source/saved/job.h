/* SPDX-License-Identifier: GPL-2.0 */
/* Adds what a saved answer knows of jobs to their model. */
#ifndef VMPIN_SOURCE_SAVED_JOB_H
#define VMPIN_SOURCE_SAVED_JOB_H

#include "job/job.h"

/* @answer has passed saved_convert(). @host is the node that gave it, or NULL for a report. */
void saved_read_jobs(struct jobs *jobs, const json_t *answer, const char *host);

#endif
