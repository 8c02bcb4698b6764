/* SPDX-License-Identifier: GPL-2.0 */
/* pins --all-nodes */
#ifndef VMPIN_CMD_PINS_NODES_H
#define VMPIN_CMD_PINS_NODES_H

#include "cmd/command.h"

/* Prints the rows that the job's nodes have under @key, and returns the exit status. */
int pins_of_all_nodes(const struct options *options, struct table *table, const char *key);

#endif
