/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_CAPTURE_H
#define _VMPIN_CAPTURE_H

#include <linux/mm_types.h>
#include <linux/workqueue.h>

#include "quota.h"

/* How long a capture waits each time that it takes the mmap lock, once it has begun. */
#define VMPIN_CAPTURE_PATIENCE	(HZ / 20)

/* Work that a probe cannot do itself, because it needs the mmap lock. */
struct vmpin_capture {
	struct list_head node, by_account;
	struct mm_struct *mm;
	struct vmpin_account *account;
	unsigned long queued;		/* jiffies */
	u64 ticket;
	/* Called once, and may free the capture. @mm is NULL if it could not be had in time. */
	void (*run)(struct vmpin_capture *capture, struct mm_struct *mm);
};

extern struct workqueue_struct *vmpin_workqueue;

/* Keeps @mm, which must have a user, alive until @run has returned. @mm may be NULL. */
void vmpin_capture_queue(struct vmpin_capture *capture, struct vmpin_pool *pool,
			 struct mm_struct *mm,
			 void (*run)(struct vmpin_capture *, struct mm_struct *));
/* Waits, a second at most, for what a user has queued so far; for all users' if it is NULL. */
void vmpin_capture_wait(struct vmpin_account *account);

/* Waits for all of them, once no probe can add any. */
void vmpin_capture_drain(void);

int vmpin_capture_init(void);
void vmpin_capture_uninit(void);

#endif
