/* SPDX-License-Identifier: GPL-2.0 */
/* What a live process's children have already suffered in its holes. */
#ifndef VMPIN_DIAGNOSE_FORK_DONTCOPY_H
#define VMPIN_DIAGNOSE_FORK_DONTCOPY_H

#include "lib/json.h"
#include "model/event.h"

/* Whether the event is a descendant's failure in a range that @parent kept from it. */
bool lost_to_hole_of(const struct event *event, const struct actor *parent);
/* As diagnose_process(), but a hole in which children have failed is an error, not a forecast. */
void diagnose_parent(const struct node *node, const struct process *process,
		     const struct events *events, json_t *findings);

#endif
