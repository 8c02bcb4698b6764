/* SPDX-License-Identifier: GPL-2.0 */
/* What a live process's children have already suffered in its holes. */
#ifndef VMPIN_DIAGNOSE_FORK_DONTCOPY_H
#define VMPIN_DIAGNOSE_FORK_DONTCOPY_H

#include "lib/json.h"
#include "model/event.h"

/* Whether the event is a descendant's failure in a range that @parent kept from it. */
bool lost_to_hole_of(const struct event *event, const struct actor *parent);
/* Appends their failures, and leaves the other holes in process->hidden. The caller frees those. */
void explain_children(const struct node *node, struct process *process,
		      const struct events *events, json_t *findings);

#endif
