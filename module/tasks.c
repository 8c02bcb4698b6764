// SPDX-License-Identifier: GPL-2.0
/* The counts behind the limits on new tasks. */
#include <linux/mman.h>

#include "cgroup.h"
#include "compat/task.h"
#include "share.h"
#include "tasks.h"

static void release(const void *object)
{
	vmpin_share_put(((const struct vmpin_tasks *)object)->cgroup);
}

static const struct vmpin_share_ops tasks_ops = { .release = release };

static struct cgroup *pids_cgroup(struct task_struct *task)
{
#ifdef CONFIG_CGROUP_PIDS
	return task_css(task, pids_cgrp_id)->cgroup;
#else
	return NULL;
#endif
}

/* The controller's own counters are private, and by the time anyone reads them they have fallen. */
static void count_threads(struct vmpin_tasks *tasks, struct cgroup *own)
{
	struct cgroup *levels[VMPIN_CGROUP_LEVELS];
	struct task_struct *process, *thread;
	unsigned int level;

	for (; own && cgroup_parent(own) && tasks->nr_levels < ARRAY_SIZE(levels);
	     own = cgroup_parent(own))
		levels[tasks->nr_levels++] = own;

	for_each_process_thread(process, thread) {
		tasks->node++;
		for (level = tasks->nr_levels; level; level--) {
			if (!cgroup_is_descendant(pids_cgroup(thread), levels[level - 1]))
				break;
			tasks->cgroup_counts[level - 1]++;
		}
	}
}

const struct vmpin_tasks *vmpin_tasks_read(struct task_struct *task, bool count_all,
					   struct vmpin_pool *pool)
{
	struct vmpin_tasks *tasks = vmpin_share_private(pool, sizeof(*tasks), &tasks_ops);
	const struct cred *cred;
	struct cgroup *cgroup;

	if (!tasks)
		return NULL;
	tasks->committed = (u64)vm_memory_committed() << PAGE_SHIFT;
	tasks->deadline = task->policy == SCHED_DEADLINE && !task->sched_reset_on_fork;
	tasks->nproc = task_rlimit(task, RLIMIT_NPROC);

	rcu_read_lock();
	cred = __task_cred(task);
	tasks->nproc_outer = vmpin_nproc_tightest(cred, &tasks->user, &tasks->nproc);
	tasks->nproc_exempt = uid_eq(cred->uid, GLOBAL_ROOT_UID) ||
			      (cred->user_ns == &init_user_ns &&
			       (cap_raised(cred->cap_effective, CAP_SYS_RESOURCE) ||
				cap_raised(cred->cap_effective, CAP_SYS_ADMIN)));
	cgroup = pids_cgroup(task);
	if (cgroup)
		tasks->cgroup = vmpin_cgroup_path(cgroup, pool);
	if (count_all)
		count_threads(tasks, cgroup);
	rcu_read_unlock();
	return tasks;
}
