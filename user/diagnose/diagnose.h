/* SPDX-License-Identifier: GPL-2.0 */
/* Model in, findings out. Nothing here asks the system anything. */
#ifndef VMPIN_DIAGNOSE_DIAGNOSE_H
#define VMPIN_DIAGNOSE_DIAGNOSE_H

#include "lib/json.h"
#include "model/event.h"

/* Appends the findings for the wanted events, oldest first. */
void diagnose_events(const struct node *node, const struct events *events, json_t *findings);
/* Returns a new array that has, at each event's index, the finding that tells of it or null. */
json_t *diagnose_each_event(const struct node *node, const struct events *events);
/* Whether it is too early to tell the event, as what the process does next will decide it. */
bool diagnose_may_change(const struct event *event, uint64_t now);
/* Appends what will, or may, go wrong. */
void diagnose_process(const struct node *node, const struct process *process, json_t *findings);
/* As diagnose_process(), but a hole in which children have failed is an error, not a forecast. */
void diagnose_parent(const struct node *node, const struct process *process,
		     const struct events *events, json_t *findings);
/* As diagnose_process(), with the rules for hangs alone. */
void diagnose_hangs(const struct node *node, const struct processes *processes, json_t *findings);
void diagnose_orphans(const struct node *node, const struct orphans *orphans, json_t *findings);

#endif
