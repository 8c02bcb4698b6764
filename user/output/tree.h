/* SPDX-License-Identifier: GPL-2.0 */
/* The stacks of the jobs as one tree. */
#ifndef VMPIN_OUTPUT_TREE_H
#define VMPIN_OUTPUT_TREE_H

#include "diagnose/verdict.h"
#include "output/terminal.h"

/* Unless @verbose, a branch ends at its MPI call, because the frames inside change constantly. */
void tree_print(const struct terminal *term, const struct verdict *verdict, bool verbose);
/*
 * Returns the whole tree, as a new array of branches. Each has "steps", "who", and either
 * "branches" or "ranks". A branch may be "odd", or "inside" an MPI call, and a root has the key of
 * its "job". Siblings beyond @most, which must be even, become one entry that counts them in
 * "left_out".
 */
json_t *tree_json(const struct verdict *verdict, size_t most);

#endif
