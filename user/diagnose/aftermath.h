/* SPDX-License-Identifier: GPL-2.0 */
/* Finds what followed a failed call, and reports the consequences under that call's finding. */
#ifndef VMPIN_DIAGNOSE_AFTERMATH_H
#define VMPIN_DIAGNOSE_AFTERMATH_H

#include "diagnose/finding.h"

/* A program that cannot survive a refused call ends within this time. */
#define GIVING_UP_NS	(10 * NSEC_PER_SEC)

/* Whether the event is the end of a process by a crash, or by MPI_Abort. */
bool aftermath_is_death(const struct event *event);
/* Returns whether @death came soon after the failed @call, and in the same thread. */
bool aftermath_follows(const struct event *death, const struct event *call);
/* Whether the process ended in failure right after the inquiry's event. */
bool aftermath_gave_up(const struct inquiry *inquiry);
/* Adds a paragraph to @finding if the process exited with an error right after the event. */
void aftermath_say_exit(const struct inquiry *inquiry, json_t *finding);
/* Reports @death under the failed call's finding. @death stays as info, and points there. */
void aftermath_yield(const struct inquiry *inquiry, json_t *death);

/* Whether a thread was still in the handler of the fault that its @crash names. */
bool aftermath_died_in_handler(const struct event *crash);
/* Whether a crash, or a fault in a hole, came inside the handler of an earlier and fatal fault. */
bool aftermath_is_of_handler(const struct events *history, const struct event *event);

#endif
