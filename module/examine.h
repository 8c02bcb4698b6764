/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EXAMINE_H
#define _VMPIN_EXAMINE_H

#include "event.h"

/* Fills the event's findings, in the worker. @mm is NULL if there is none to look at. */
void vmpin_examine(struct vmpin_event *event, struct mm_struct *mm);
/* From the probe, since a program frees a refused buffer at once. Else the worker tries again. */
void vmpin_examine_refused_range(struct vmpin_event *event);
void vmpin_examine_put(const struct vmpin_findings *findings);

#endif
