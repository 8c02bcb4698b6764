/* SPDX-License-Identifier: GPL-2.0 */
/* Explains the failures that a live process's children have had in its VM_DONTCOPY ranges. */
#ifndef VMPIN_DIAGNOSE_FORK_DONTCOPY_H
#define VMPIN_DIAGNOSE_FORK_DONTCOPY_H

#include "lib/json.h"
#include "model/event.h"

/* Returns whether @event is a descendant's failure in a range that @parent marked VM_DONTCOPY. */
bool lost_to_hole_of(const struct event *event, const struct actor *parent);
/* Appends the children's failures. process->hidden keeps the other holes; the caller frees it. */
void explain_children(const struct node *node, struct process *process,
		      const struct events *events, json_t *findings);

#endif
