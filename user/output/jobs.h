/* SPDX-License-Identifier: GPL-2.0 */
/* The "jobs" of an answer: the ranks that were seen, so that the clean ones can be named. */
#ifndef VMPIN_OUTPUT_JOBS_H
#define VMPIN_OUTPUT_JOBS_H

#include "lib/json.h"
#include "model/cause.h"
#include "model/process.h"

/* An entry for this one rank, or NULL if it is none. */
json_t *jobs_entry(const struct actor *actor);
/* Adds an array of entries to @by_key, an object with one entry for each job. */
void jobs_merge(json_t *by_key, const json_t *entries);
/* Adds the ranks of @entry to the copy of the first one with that @key, and returns that copy. */
json_t *jobs_merge_ranks(json_t *by_key, const char *key, json_t *entry);
/* A new object with an array for each job: its ranks that have a finding of this severity. */
json_t *jobs_ranks_with(const json_t *folded, enum severity least);
/* Adds the "ranks" of @entry to such an object. */
void jobs_add_ranks(json_t *by_job, const json_t *entry);
/* Users know their job by the scheduler's id. For a finding or an entry; NULL if it has none. */
const char *jobs_name(const json_t *object);
/* How the gap begins in an answer with no trace of the job asked about. A scratch string. */
const char *jobs_no_trace(const char *job);
/* A new array of one entry for each job, with its ranks in order. */
json_t *jobs_fold(const json_t *entries);

#endif
