/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_STATE_H
#define _VMPIN_BASE_STATE_H

#include <linux/workqueue.h>

/* For all that a probe cannot do itself. It is drained once the probes are gone. */
extern struct workqueue_struct *vmpin_worker;
/* Ends an mm whose last user was vmpin. That can wait on a file system, which the worker must not. */
extern struct workqueue_struct *vmpin_reaper;

/* A secret part of each hash whose input a user chooses, so that nobody can force collisions. */
extern u32 vmpin_hash_seed;

/* What the records may lack because a probe is not attached. probe/ keeps this up to date. */
enum vmpin_blind {
	VMPIN_BLIND_TO_ENDS	= 1 << 0,	/* of tasks and mms, which records are keyed by */
	VMPIN_BLIND_TO_HOLES	= 1 << 1,
	VMPIN_BLIND_TO_PINS	= 1 << 2,
	VMPIN_BLIND_TO_PTRACERS	= 1 << 3,
};

extern unsigned int vmpin_blindness;

static inline bool vmpin_is_blind(unsigned int to)
{
	return READ_ONCE(vmpin_blindness) & to;
}

/* Does nothing. Its probe sets *@fired. */
void vmpin_canary(bool *fired);

/* An administrator can silence all kprobes, and nothing tells their owners. Not for a probe. */
static inline bool vmpin_kprobes_fire(void)
{
	bool fired = false;

	vmpin_canary(&fired);
	return fired;
}

#endif
