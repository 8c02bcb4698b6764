/* SPDX-License-Identifier: GPL-2.0 */
/* The "placement" of a report: which ranks ran on which node. Folding would lose that. */
#ifndef VMPIN_CMD_REPORT_PLACEMENT_H
#define VMPIN_CMD_REPORT_PLACEMENT_H

#include "lib/json.h"

/*
 * Adds the ranks of an array of findings, jobs, stacks or the like to @by_key, an object with one
 * entry for each job and node. Without a @host, each entry must name its node.
 */
void placement_add(json_t *by_key, const json_t *entries, const char *host);
/* Takes over @by_key, and returns the array of its entries. */
json_t *placement_finish(json_t *by_key);

#endif
