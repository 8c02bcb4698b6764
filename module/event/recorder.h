/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_EVENT_RECORDER_H
#define _VMPIN_EVENT_RECORDER_H

#include "event/record.h"

/* Count a repeat and return -EEXIST, or make room for a new event. Return -ENOSPC without room. */
int vmpin_recorder_admit(struct vmpin_account *account, const struct vmpin_failure *failure,
			 enum vmpin_weight weight);
/* This function takes over the reference to @event. */
void vmpin_recorder_add(struct vmpin_event *event);
/* Add a thread to the event of a kill. Return false if the event is gone, or there is no room. */
bool vmpin_recorder_add_sample(const struct vmpin_failure *failure, struct vmpin_sample *sample,
			       bool may_hang);
/* Remove @event from the recorder. The caller holds a reference of its own. */
void vmpin_recorder_forget(const struct vmpin_event *event);
void vmpin_recorder_set_weight(struct vmpin_event *event, enum vmpin_weight weight);
void vmpin_recorder_set_recovered(const struct vmpin_failure *failure);

struct vmpin_event_cursor {
	u64 after_id, last_id;		/* the position, and where the listing ends */
	/* This callback runs with interrupts off. */
	bool (*accepts)(const struct vmpin_event *event, const void *context);
	const void *context;
	u64 after_stamp, since;		/* only events changed after this stamp and time */
};

/* Return a reference to the next event, or NULL. The caller moves the cursor past the event. */
const struct vmpin_event *vmpin_recorder_next(struct vmpin_event_cursor *cursor,
					      struct vmpin_event_tally *tally);
/* Return a stamp that is smaller than every later id and stamp. */
u64 vmpin_recorder_stamp(void);

/* @news is told of each failure, and must not sleep. */
void vmpin_recorder_init(void (*news)(const struct vmpin_actor *actor));
void vmpin_recorder_uninit(void);

#endif
