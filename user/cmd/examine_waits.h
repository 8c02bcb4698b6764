/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the waits of live processes to other processes, and explains those that cannot end. */
#ifndef VMPIN_CMD_EXAMINE_WAITS_H
#define VMPIN_CMD_EXAMINE_WAITS_H

#include "lib/json.h"
#include "source/source.h"

/* Gives @processes their targets, and appends the findings. */
void examine_waits(struct source *source, struct processes *processes, json_t *findings);
/* Does the same for the wanted kills among @events, which must have been enriched. */
void examine_killed_waits(const struct node *node, const struct events *events, json_t *findings);

#endif
