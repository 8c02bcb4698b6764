/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the model into findings, without any system call. */
#ifndef VMPIN_DIAGNOSE_DIAGNOSE_H
#define VMPIN_DIAGNOSE_DIAGNOSE_H

#include "lib/json.h"
#include "model/event.h"

/* Appends the findings for the wanted events, oldest first. */
void diagnose_events(const struct node *node, const struct events *events, json_t *findings);
/* Returns a new array that has each event's finding, or null, at the event's index. */
json_t *diagnose_each_event(const struct node *node, const struct events *events);
/* Returns whether the event's finding may still change with what the process does next. */
bool diagnose_may_change(const struct event *event, uint64_t now);
/* Appends findings that predict what will, or may, go wrong in the process. */
void diagnose_process(const struct node *node, const struct process *process, json_t *findings);
/* Works like diagnose_process(), but a hole in which children have failed is an error. */
void diagnose_parent(const struct node *node, const struct process *process,
		     const struct events *events, json_t *findings);
/* Works like diagnose_process(), with only the rules for hangs. */
void diagnose_hangs(const struct node *node, const struct processes *processes, json_t *findings);
void diagnose_orphans(const struct node *node, const struct orphans *orphans, json_t *findings);

#endif
