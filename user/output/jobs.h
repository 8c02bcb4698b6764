/* SPDX-License-Identifier: GPL-2.0 */
/* The "jobs" of an answer: the ranks that were seen, so that the clean ones can be named. */
#ifndef VMPIN_OUTPUT_JOBS_H
#define VMPIN_OUTPUT_JOBS_H

#include "json.h"
#include "model/process.h"

/* An entry for this one rank, or NULL if it is none. */
json_t *jobs_entry(const struct actor *actor);
/* Adds an array of entries to @by_key, an object with one entry for each job. */
void jobs_merge(json_t *by_key, const json_t *entries);
/* A new array of one entry for each job, with its ranks in order. */
json_t *jobs_fold(const json_t *entries);

#endif
