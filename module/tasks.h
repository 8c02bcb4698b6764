/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASKS_H
#define _VMPIN_TASKS_H

#include <linux/sched.h>

#include "quota.h"

#define VMPIN_CGROUP_LEVELS 16

/* See enum vmpin_tasks_attr. */
struct vmpin_tasks {
	u64 user, nproc, node, committed;
	bool nproc_outer, nproc_exempt, deadline;
	const char *cgroup;
	unsigned int nr_levels;
	u32 cgroup_counts[VMPIN_CGROUP_LEVELS];
};

/* A shared object, or NULL. @count_all also visits every thread on the node. Does not sleep. */
const struct vmpin_tasks *vmpin_tasks_read(struct task_struct *task, bool count_all,
					   struct vmpin_pool *pool);

#endif
