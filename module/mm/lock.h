/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_MM_LOCK_H
#define _VMPIN_MM_LOCK_H

#include <linux/mm_types.h>
#include <linux/sched/task.h>

#include "base/pid.h"

struct vmpin_lock_state {
	u64 progress;
	struct vmpin_pid holder;
	bool writer;
};

/* Take the mmap lock for reading within @timeout jiffies. Return 0, -EBUSY or -EINTR. */
int vmpin_lock_take(struct mm_struct *mm, unsigned long timeout);
/* Try to take the mmap lock for reading, without sleeping. */
bool vmpin_lock_try(struct mm_struct *mm);
void vmpin_lock_describe(struct mm_struct *mm, struct vmpin_lock_state *state);

/* task_lock() could deadlock in a probe, as some probes run under a lock that interrupts take. */
static __always_inline bool vmpin_lock_try_task(struct task_struct *task)
{
	int tries = 1024;

	while (!spin_trylock(&task->alloc_lock)) {
		if (!tries--)
			return false;
		cpu_relax();
	}
	return true;
}

/* Get a user of the task's mm, or NULL, from a probe. Drop the user with vmpin_lock_put_mm(). */
struct mm_struct *vmpin_lock_task_mm(struct task_struct *task);
/* Drop a user of @mm. The last user's teardown sleeps and may take long, so the reaper does it. */
void vmpin_lock_put_mm(struct mm_struct *mm);

#endif
