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

/* Takes the mmap lock for reading within @patience jiffies: 0, -EBUSY or -EINTR. */
int vmpin_lock_take(struct mm_struct *mm, unsigned long timeout);
/* The same without sleeping. */
bool vmpin_lock_try(struct mm_struct *mm);
void vmpin_lock_describe(struct mm_struct *mm, struct vmpin_lock_state *state);

/* For a probe, as task_lock() could deadlock: some run under a lock that interrupts take. */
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

/* From a probe: the task's mm with a user, to be dropped by vmpin_lock_put_mm(), or NULL. */
struct mm_struct *vmpin_lock_task_mm(struct task_struct *task);
/* The last user tears the mm down, which sleeps and may take long, so that is left to the reaper. */
void vmpin_lock_put_mm(struct mm_struct *mm);

#endif
