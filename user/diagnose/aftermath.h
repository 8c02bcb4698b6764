/* SPDX-License-Identifier: GPL-2.0 */
/* What followed a failed call. One failure is one finding, and the rest is told under it. */
#ifndef VMPIN_DIAGNOSE_AFTERMATH_H
#define VMPIN_DIAGNOSE_AFTERMATH_H

#include "diagnose/finding.h"

/* A program that cannot do without what it was refused has ended by this time. */
#define GIVING_UP_NS	(10 * NSEC_PER_SEC)

/* Whether the event is the end of a process by a crash, or by MPI_Abort. */
bool aftermath_is_death(const struct event *event);
/* Whether @death came in the thread that made the failed @call, and soon after it. */
bool aftermath_follows(const struct event *death, const struct event *call);
/* Whether the process ended in failure right after the inquiry's event. */
bool aftermath_gave_up(const struct inquiry *inquiry);
/* Says so if the process then exited with an error. */
void aftermath_say_exit(const struct inquiry *inquiry, json_t *finding);
/* Tells the finding @death under the inquiry's failed call. What is left of it is info. */
void aftermath_yield(const struct inquiry *inquiry, json_t *death);

/* Whether a thread was still in the handler of the fault that its @crash names. */
bool aftermath_died_in_handler(const struct event *crash);
/* Whether a crash, or a fault in a hole, came inside the handler of an earlier and fatal fault. */
bool aftermath_is_of_handler(const struct events *history, const struct event *event);

#endif
