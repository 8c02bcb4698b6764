/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of "pins". An orphan is given as a process that has only an actor and pins. */
#ifndef VMPIN_CMD_PINS_ROWS_H
#define VMPIN_CMD_PINS_ROWS_H

#include "model/process.h"
#include "output/table.h"

void rows_of_pins(struct table *table, const struct processes *processes, bool with_stacks);
void rows_of_sites(struct table *table, const struct processes *processes, uint64_t page_size);
/* A line for each site, weighted by its bytes. */
void rows_print_folded(FILE *to, const struct processes *processes);

#endif
