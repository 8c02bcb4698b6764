/* SPDX-License-Identifier: GPL-2.0 */
/* The "stacks" of an answer: one entry for all the threads of a job that are alike. */
#ifndef VMPIN_OUTPUT_STACKS_H
#define VMPIN_OUTPUT_STACKS_H

#include "lib/json.h"
#include "model/event.h"

/* New arrays of entries. The threads must have been unwound. */
json_t *stacks_of_processes(const struct processes *processes, const char *host, uint64_t time);
/* Of the wanted kills. */
json_t *stacks_of_kills(const struct events *events, const char *host);

/* Adds an array of entries to @by_key, an object with one entry for each class. */
void stacks_merge(json_t *by_key, const json_t *entries);
/* Takes over @by_key, and returns the array of its entries. */
json_t *stacks_finish(json_t *by_key);
/* Adds @entry to the copy of the first one with that @key. Only stacks_finish() may read that. */
void stacks_merge_as(json_t *by_key, const char *key, json_t *entry);
/* Its frames as an entry has them. */
json_t *stacks_labels(const struct stack *stack);

#endif
