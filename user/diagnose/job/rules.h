/* SPDX-License-Identifier: GPL-2.0 */
/* The rules that compare the ranks of a job. Their findings are made anew in every report. */
#ifndef VMPIN_DIAGNOSE_JOB_RULES_H
#define VMPIN_DIAGNOSE_JOB_RULES_H

#include "diagnose/finding.h"
#include "job/place.h"

/* Appends the findings of each job. @findings already has those of its processes. */
void diagnose_jobs(const struct jobs *jobs, json_t *findings);
bool is_finding_of_job_rule(const json_t *finding);

/* Returns the job's places, with the odd ones marked. */
struct places compare_places(const struct job *job);
/* The cause of an error that one of the place's ranks has, or NULL. A NULL @place is any. */
const char *error_at_place(const struct job *job, const struct place *place, const json_t *findings);

#endif
