/* SPDX-License-Identifier: GPL-2.0 */
/* Stacks as the folded lines that flame-graph tools read. */
#ifndef VMPIN_OUTPUT_FLAME_H
#define VMPIN_OUTPUT_FLAME_H

#include "job/job.h"

void flame_print_stack(FILE *to, const char *comm, const struct stack *stack, uint64_t weight);
/* The weight of each line is its number of threads. */
void flame_print_jobs(FILE *to, const struct jobs *jobs);

#endif
