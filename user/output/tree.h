/* SPDX-License-Identifier: GPL-2.0 */
/* The "stacks" of an answer, for people and for flame-graph tools. */
#ifndef VMPIN_OUTPUT_TREE_H
#define VMPIN_OUTPUT_TREE_H

#include "lib/json.h"
#include "output/page.h"

/* Unless @verbose, a branch ends at its MPI call: what spins inside it differs at every moment. */
void tree_print(const struct page *page, const json_t *stacks, bool verbose);
void tree_print_folded(FILE *to, const json_t *stacks);

#endif
