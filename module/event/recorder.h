/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_RECORDER_H
#define _VMPIN_EVENT_RECORDER_H

#include "event/record.h"

/* Counts a repeat and returns -EEXIST; or makes room for a new event, or returns -ENOSPC. */
int vmpin_recorder_admit(struct vmpin_account *account, const struct vmpin_failure *failure,
			 enum vmpin_weight weight);
/* Takes over the reference. */
void vmpin_recorder_add(struct vmpin_event *event);
/* Adds a thread to the event of a kill, if that is on record and there is room. */
bool vmpin_recorder_add_sample(const struct vmpin_failure *failure, struct vmpin_sample *sample,
			       bool may_hang);
/* The caller has a reference of its own. */
void vmpin_recorder_forget(const struct vmpin_event *event);
void vmpin_recorder_set_weight(struct vmpin_event *event, enum vmpin_weight weight);
void vmpin_recorder_set_recovered(const struct vmpin_failure *failure);

struct vmpin_event_cursor {
	u64 after_id, last_id;		/* the position, and where the listing ends */
	/* Called with interrupts off. */
	bool (*accepts)(const struct vmpin_event *event, const void *context);
	const void *context;
	u64 after_stamp, since;		/* only events that have changed since both */
};

/* A reference to the next event, or NULL. The caller moves the cursor past it. */
const struct vmpin_event *vmpin_recorder_next(struct vmpin_event_cursor *cursor,
					      struct vmpin_event_tally *tally);
/* Every later id and stamp is larger. */
u64 vmpin_recorder_stamp(void);

/* @news is told of each failure, and may not sleep. */
void vmpin_recorder_init(void (*news)(const struct vmpin_actor *actor));
void vmpin_recorder_uninit(void);

#endif
