/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_EVENT_H
#define _VMPIN_EVENT_EVENT_H

#include "event/record.h"

/*
 * Starts the record of a failure of @task, whose mm is @mm. NULL if that is all there is to do:
 * it repeats one and has been counted, or there is no room. With its usage and, for the current
 * task, its stack.
 */
struct vmpin_event *vmpin_event_begin_for(struct task_struct *task, struct mm_struct *mm,
					  struct vmpin_failure *failure, enum vmpin_weight weight);

static inline struct vmpin_event *vmpin_event_begin(struct vmpin_failure *failure,
						    enum vmpin_weight weight)
{
	return vmpin_event_begin_for(current, current->mm, failure, weight);
}

/* With its pid, this number tells one program of one process from all others. */
u64 vmpin_event_program(struct task_struct *task);

/* Takes over the reference. @mm, if given, has a user and is where the address lies. */
void vmpin_event_submit(struct vmpin_event *event, struct mm_struct *mm);
/* Records that the current task has touched a hole. Takes over the hole's reference. */
void vmpin_event_hole_fault(const struct vmpin_range *hole, unsigned long address, int signal);

/* Counts a part of its evidence that could not be kept. */
void vmpin_event_detail_lost(const struct vmpin_event *event);
/* Notes the same user's other processes that hold most of the memory that ran out. */
void vmpin_event_find_holders(struct vmpin_event *event);

#endif
