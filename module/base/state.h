/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_STATE_H
#define _VMPIN_BASE_STATE_H

#include <linux/workqueue.h>

/* The worker does what a probe cannot do itself. It is drained once the probes are gone. */
extern struct workqueue_struct *vmpin_worker;
/* The reaper tears down an mm whose last user was vmpin, which can block on a file system. */
extern struct workqueue_struct *vmpin_reaper;

/* This secret seeds each hash whose input a user chooses, so that nobody can force collisions. */
extern u32 vmpin_hash_seed;

/* These bits tell what the records may lack because a probe is not attached. probe/ sets them. */
enum vmpin_blind {
	VMPIN_BLIND_TO_ENDS	= 1 << 0,	/* exits of tasks and mms, which key the records */
	VMPIN_BLIND_TO_HOLES	= 1 << 1,
	VMPIN_BLIND_TO_PINS	= 1 << 2,
	VMPIN_BLIND_TO_PTRACERS	= 1 << 3,
};

extern unsigned int vmpin_blindness;

static inline bool vmpin_is_blind(unsigned int to)
{
	return READ_ONCE(vmpin_blindness) & to;
}

/* This function does nothing, but the kprobe on it sets *@fired. */
void vmpin_canary(bool *fired);

/* An administrator can silently switch all kprobes off. Do not call this from a probe. */
static inline bool vmpin_kprobes_fire(void)
{
	bool fired = false;

	vmpin_canary(&fired);
	return fired;
}

/* The canary is attached with the probes on exits, so its silence means nothing without them. */
static inline bool vmpin_kprobes_are_silenced(void)
{
	return !vmpin_is_blind(VMPIN_BLIND_TO_ENDS) && !vmpin_kprobes_fire();
}

#endif
