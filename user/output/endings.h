/* SPDX-License-Identifier: GPL-2.0 */
/* The "endings" of an answer: who ended badly. */
#ifndef VMPIN_OUTPUT_ENDINGS_H
#define VMPIN_OUTPUT_ENDINGS_H

#include "lib/json.h"
#include "model/event.h"

/* A wait status, as an object with "status" and "signal". One of them is null. */
json_t *endings_status(int wait_status);
/* For the ranks of @job, which is an entry of "jobs" or NULL. */
json_t *endings_entry(const json_t *job, const char *node, int wait_status);
/* A new array of entries, for the ranks whose own process was seen to end badly. */
json_t *endings_of_ranks(const struct events *events, const char *node);
/* Adds an array of entries to @by_key, an object with one entry for each job and way to end. */
void endings_merge(json_t *by_key, const json_t *entries);
/* Puts the ranks and nodes of each in order. */
void endings_sort(json_t *by_key);
/* "exited with status 3". A scratch string. */
const char *endings_describe(const json_t *entry);

#endif
