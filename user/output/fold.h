/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks that failed alike become one finding: by cause and call site, never by address. */
#ifndef VMPIN_OUTPUT_FOLD_H
#define VMPIN_OUTPUT_FOLD_H

#include "output/json.h"

/*
 * A new array, earliest failure first. Each element is a copy of the earliest finding of its
 * class, with "ranks" (numbers), "nodes" (names), "processes" and the sum of "count".
 */
json_t *fold_findings(const json_t *findings);

/* "0-62,64", for an array of numbers in order. A scratch string. */
const char *fold_numbers(const json_t *numbers);
/* "node[01-64],login1", for an array of names. A scratch string. */
const char *fold_hosts(const json_t *names);

/* What tells jobs apart in a finding or an entry of "jobs". A scratch string. */
const char *fold_job_key(const json_t *object);
/* Sorts an array of numbers and drops repeats. */
void fold_sort_numbers(json_t *numbers);

#endif
