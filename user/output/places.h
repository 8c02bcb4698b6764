/* SPDX-License-Identifier: GPL-2.0 */
/* Where the ranks of an MPI job are. They spin, so only the MPI call and its caller count. */
#ifndef VMPIN_OUTPUT_PLACES_H
#define VMPIN_OUTPUT_PLACES_H

#include "lib/json.h"
#include "output/page.h"

/*
 * A new object with an array for each job, fullest place first. A place is an entry of "stacks",
 * with its ranks in words as "who", and as "error" the cause of an error that one of them has.
 */
json_t *places_of(const json_t *stacks, const json_t *findings);
/* One job's. */
void places_print(const struct page *page, const json_t *places);

#endif
