/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_RETURN_WATCH_H
#define _VMPIN_PROBE_RETURN_WATCH_H

#include <linux/sched.h>

#include "base/quota.h"

/*
 * Start or renew the watch on whether @task reaches @address in @mm, and charge it to @account. Return
 * for how many nanoseconds the task is known not to have reached it, or a negative errno. The time
 * starts again from 0 after each hit, and whenever the address changes. This may sleep.
 */
s64 vmpin_return_watch(struct vmpin_account *account, struct task_struct *task,
		       const struct mm_struct *mm, unsigned long address);
/* Call this once no request can arrive. */
void vmpin_return_watch_thread_exits(void);
void vmpin_return_watch_uninit(void);

#endif
