/* SPDX-License-Identifier: GPL-2.0 */
/* Sums the pinned memory for "vmpin pins", and sets each sum beside the kernel's own count. */
#ifndef VMPIN_CMD_PINS_TOTALS_H
#define VMPIN_CMD_PINS_TOTALS_H

#include "cmd/command.h"
#include "model/event.h"

json_t *totals_of_process(const struct process *process, uint64_t page_size);
void totals_print_process(const json_t *total);

/* Adds a row for each process, job or user, the largest first. */
void totals_add_rows(struct table *table, enum grouping by, const struct processes *processes,
		     const struct orphans *orphans, uint64_t page_size);

/* @unexplained is the member "node_bytes_unexplained" of the answer's coverage. */
json_t *totals_of_node(const struct node *node, const struct processes *processes,
		       const struct orphans *orphans, uint64_t unexplained);
void totals_print_node(const json_t *total);

#endif
