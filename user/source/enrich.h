/* SPDX-License-Identifier: GPL-2.0 */
/* Adds to the model what takes files to find out: symbols, and settings as they are now. */
#ifndef VMPIN_SOURCE_ENRICH_H
#define VMPIN_SOURCE_ENRICH_H

#include "source/source.h"

/* For those that are wanted. */
void enrich_events(struct events *events);
/* All that a prediction needs. @named: a user asked about these very processes. */
void enrich_for_check(struct source *source, struct processes *processes, bool named);
/* The stacks of the processes that may hang. */
void enrich_for_hangs(struct source *source, struct processes *processes);
/* The pins' devices and stacks. */
void enrich_pins(struct processes *processes);
void enrich_orphans(struct orphans *orphans);
/* Those of clean exits too, which enrich_events() spares. */
void enrich_histories(struct events *events);
/* Every thread's stack, and the name of what it waits on. */
void enrich_threads(struct source *source, struct processes *processes);

#endif
