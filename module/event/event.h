/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_EVENT_H
#define _VMPIN_EVENT_EVENT_H

#include "event/record.h"

/*
 * Start the event for a failure of @task, whose mm is @mm, with the task's usage and, for the
 * current task, its stack. Return NULL if the failure was counted as a repeat, or found no room.
 */
struct vmpin_event *vmpin_event_begin_for(struct task_struct *task, struct mm_struct *mm,
					  struct vmpin_failure *failure, enum vmpin_weight weight);

static inline struct vmpin_event *vmpin_event_begin(struct vmpin_failure *failure,
						    enum vmpin_weight weight)
{
	return vmpin_event_begin_for(current, current->mm, failure, weight);
}

/* Return a number that, together with the pid, identifies one exec of one process. */
u64 vmpin_event_program(struct task_struct *task);

/* Record @event, and take over the reference. @mm, if given, has a user and holds the address. */
void vmpin_event_submit(struct vmpin_event *event, struct mm_struct *mm);
/* Record that the current task has touched a hole. This takes over the hole's reference. */
void vmpin_event_hole_fault(const struct vmpin_range *hole, unsigned long address, int signal);

/* Count a part of the event's evidence that could not be kept. */
void vmpin_event_detail_lost(const struct vmpin_event *event);
/* Add the same user's other processes that hold most of the memory that ran out. */
void vmpin_event_find_holders(struct vmpin_event *event);

#endif
