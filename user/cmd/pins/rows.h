/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the rows of "vmpin pins". An orphan is passed as a process with only actor and pins. */
#ifndef VMPIN_CMD_PINS_ROWS_H
#define VMPIN_CMD_PINS_ROWS_H

#include "model/process.h"
#include "output/table.h"

void rows_of_pins(struct table *table, const struct processes *processes, bool with_stacks);
void rows_of_sites(struct table *table, const struct processes *processes, uint64_t page_size);
/* Prints a folded stack for each call site, weighted by the site's bytes, for flame graphs. */
void rows_print_folded(FILE *to, const struct processes *processes);

#endif
