/* SPDX-License-Identifier: GPL-2.0 */
/* The "stacks" of an answer, for people and for flame-graph tools. */
#ifndef VMPIN_OUTPUT_TREE_H
#define VMPIN_OUTPUT_TREE_H

#include "lib/json.h"
#include "output/page.h"

/* Unless @verbose, a branch ends at its MPI call: what spins inside it differs at every moment. */
void tree_print(const struct page *page, const json_t *stacks, bool verbose);
void tree_print_folded(FILE *to, const json_t *stacks);
/*
 * The whole tree, as a new array of branches. Each has "steps", "who", and either "branches" or
 * "ranks". It may be "odd", or "inside" an MPI call, and one at the root has the key of its "job".
 * Beyond an even number of @most, siblings give way to one that counts those "left_out".
 */
json_t *tree_json(const json_t *stacks, size_t most);

#endif
