/* SPDX-License-Identifier: GPL-2.0 */
/* --all-nodes: asks each node of a Slurm job the same question, and merges the answers. */
#ifndef VMPIN_CMD_ALL_NODES_H
#define VMPIN_CMD_ALL_NODES_H

#include "cmd/command.h"
#include "cmd/report/merge.h"
#include "source/slurm.h"

#define ALL_NODES_PATIENCE_NS (30 * NSEC_PER_SEC)
/* This member marks a finding about a rank that has ended, while all the others are stuck. */
#define ALL_NODES_AWAITED "awaited"

/* Merges what the inquest's words give on each node. The inquest needs no visitor. */
void all_nodes_merge(struct merge *merge, const struct allocation *allocation, struct inquest inquest);
/* Asks as the options say, with @words after the command's name. Returns the silent nodes. */
struct hosts all_nodes_ask(const struct options *options, const char *const *words, struct saved_visitor visitor);
/* Prints the merged answers of a command that gives findings or stacks, and returns the exit status. */
int all_nodes_report(const struct options *options, const char *command);
/* Whether the answer says only that its node has no process of the job. */
bool all_nodes_is_idle(const json_t *answer);

#endif
