/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_FORK_LIMITS_H
#define _VMPIN_TASK_FORK_LIMITS_H

#include <linux/sched.h>

#include "base/quota.h"

#define VMPIN_CGROUP_LEVELS 16

/* See enum vmpin_tasks_attr. */
struct vmpin_fork_limits {
	u64 user, nproc, node, committed;
	bool nproc_outer, nproc_exempt, deadline;
	const char *cgroup;
	unsigned int nr_levels;
	u32 cgroup_counts[VMPIN_CGROUP_LEVELS];
};

/* Return a counted object, or NULL, without sleeping. @count_all also counts the node's threads. */
const struct vmpin_fork_limits *vmpin_fork_limits_read(struct task_struct *task, bool count_all,
						       struct vmpin_pool *pool);

#endif
