/* SPDX-License-Identifier: GPL-2.0 */
/* The rules that compare the ranks of a job. Their findings are made anew in every report. */
#ifndef VMPIN_DIAGNOSE_JOB_RULES_H
#define VMPIN_DIAGNOSE_JOB_RULES_H

#include "diagnose/finding.h"
#include "job/place.h"

/* Appends the findings of each job. @findings already has those of its processes. */
void diagnose_jobs(const struct jobs *jobs, json_t *findings);

/* Returns the job's places, with the odd ones marked. */
struct places compare_places(const struct job *job);

#endif
