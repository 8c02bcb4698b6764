// SPDX-License-Identifier: GPL-2.0
/* Copy the paths of cgroups, because a cgroup may be gone by the time an event is read. */
#include <linux/slab.h>

#include "base/counted.h"
#include "task/cgroup.h"

#define MAX_CGROUP_PATH 1024

const char *vmpin_cgroup_path(struct cgroup *cgroup, struct vmpin_pool *pool)
{
	char *buffer = kmalloc(MAX_CGROUP_PATH, GFP_ATOMIC | __GFP_NOWARN);
	const char *path = NULL;
	int length;

	length = buffer ? cgroup_path(cgroup, buffer, MAX_CGROUP_PATH) : -ENOMEM;
	if (length > 0 && length < MAX_CGROUP_PATH)
		path = vmpin_counted_intern(pool, buffer, strlen(buffer) + 1, NULL);
	if (!path && pool->kind == VMPIN_POOL_EVIDENCE)
		vmpin_quota_detail_lost(pool->account);
	kfree(buffer);
	return path;
}

const char *vmpin_cgroup_own_path(struct vmpin_pool *pool)
{
	const char *path;

	rcu_read_lock();
	path = vmpin_cgroup_path(task_dfl_cgroup(current), pool);
	rcu_read_unlock();
	return path;
}
