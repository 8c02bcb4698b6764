/* SPDX-License-Identifier: GPL-2.0 */
/* A rank that ends its job, by its own choice or because somebody killed it. */
#ifndef VMPIN_DIAGNOSE_CRASH_ABORT_H
#define VMPIN_DIAGNOSE_CRASH_ABORT_H

#include "diagnose/finding.h"

/* Adds job.aborted for the inquiry's event, in which the thread at @site ended the process. */
void explain_abort(const struct inquiry *inquiry, const struct site *site);
/* The ranks of the job that their launcher killed soon after the inquiry's event. */
struct ranks ranks_killed_after(const struct inquiry *inquiry);
void say_ranks_killed_after(const struct inquiry *inquiry, json_t *finding);

#endif
