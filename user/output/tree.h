/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of the jobs as one tree. */
#ifndef VMPIN_OUTPUT_TREE_H
#define VMPIN_OUTPUT_TREE_H

#include "diagnose/verdict.h"
#include "output/terminal.h"

/* Unless @verbose, a branch ends at its MPI call: what spins inside it differs at every moment. */
void tree_print(const struct terminal *term, const struct verdict *verdict, bool verbose);
/*
 * Returns the whole tree, as a new array of branches. Each has "steps", "who", and either "branches"
 * or "ranks". It may be "odd", or "inside" an MPI call, and one at the root has the key of its "job".
 * Beyond an even number of @most, siblings give way to one that counts those "left_out".
 */
json_t *tree_json(const struct verdict *verdict, size_t most);

#endif
