/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_EXAMINE_H
#define _VMPIN_EVENT_EXAMINE_H

#include "event/record.h"

/* A step of the visit that fills the event's examination. */
int vmpin_examine_step(struct vmpin_event *event, struct mm_struct *mm, struct vmpin_budget *budget);
void vmpin_examine_put(const struct vmpin_examination *examination);

#endif
