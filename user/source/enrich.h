/* SPDX-License-Identifier: GPL-2.0 */
/* Adds to the model the facts that need files: symbols, and the current settings. */
#ifndef VMPIN_SOURCE_ENRICH_H
#define VMPIN_SOURCE_ENRICH_H

#include "source/source.h"

/* Enriches only the events that are wanted. */
void enrich_events(struct events *events);
/* Adds all that a prediction needs. @named means that the user named these processes. */
void enrich_for_check(struct source *source, struct processes *processes, bool named);
/* Unwinds the stacks of the processes that may hang. */
void enrich_for_hangs(struct source *source, struct processes *processes);
/* Names the pins' devices, and unwinds the pins' stacks. */
void enrich_pins(struct processes *processes);
void enrich_orphans(struct orphans *orphans);
/* Unwinds the histories of all events, including the exits that enrich_events() skips. */
void enrich_histories(struct events *events);
/* Unwinds every thread's stack, and names what each thread waits on. */
void enrich_threads(struct source *source, struct processes *processes);

#endif
