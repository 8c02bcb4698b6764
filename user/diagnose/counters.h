/* SPDX-License-Identifier: GPL-2.0 */
/* Counts failures by cause. No count ever falls, though events are evicted and findings change. */
#ifndef VMPIN_DIAGNOSE_COUNTERS_H
#define VMPIN_DIAGNOSE_COUNTERS_H

#include "lib/json.h"
#include "model/event.h"
#include "model/node.h"

/*
 * Adds the failures that are new in @events, which must be all that are on record and be read after
 * @node. @memory is an object that the caller keeps between calls, and is empty at first.
 * Returns the totals by the name of the cause. They belong to @memory.
 */
json_t *counters_update(json_t *memory, const struct node *node, const struct events *events);

#endif
