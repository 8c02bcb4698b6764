/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the jobs as members of an answer. source/saved/job.c reads the members back. */
#ifndef VMPIN_OUTPUT_JOB_JSON_H
#define VMPIN_OUTPUT_JOB_JSON_H

#include "job/job.h"

/* Sets "jobs", "endings" and "stacks". A @report also gets what a later merge needs. */
void job_json_put(json_t *answer, const struct jobs *jobs, bool report);
/* Returns a wait status as an object with "status" and "signal". One of the two is null. */
json_t *job_json_exit(int wait_status);

#endif
