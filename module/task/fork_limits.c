// SPDX-License-Identifier: GPL-2.0
/* Read the counts behind the limits on new tasks. */
#include <linux/mman.h>

#include "base/budget.h"
#include "base/counted.h"
#include "compat/task.h"
#include "task/cgroup.h"
#include "task/fork_limits.h"

#define THREAD_COST 40

static void release(const void *object)
{
	vmpin_counted_put(((const struct vmpin_fork_limits *)object)->cgroup);
}

static const struct vmpin_counted_ops limits_ops = { .release = release };

static struct cgroup *pids_cgroup(struct task_struct *task)
{
#ifdef CONFIG_CGROUP_PIDS
	return task_css(task, pids_cgrp_id)->cgroup;
#else
	return NULL;
#endif
}

/* Count threads now, as the controller's counters are private and fall before anyone asks. */
static void count_threads(struct vmpin_fork_limits *limits, struct cgroup *own)
{
	struct cgroup *levels[VMPIN_CGROUP_LEVELS];
	struct vmpin_budget budget = VMPIN_BUDGET;
	struct task_struct *process, *thread;
	unsigned int level;

	for (; own && cgroup_parent(own) && limits->nr_levels < ARRAY_SIZE(levels);
	     own = cgroup_parent(own))
		levels[limits->nr_levels++] = own;

	for_each_process_thread(process, thread) {
		limits->node++;
		/* Without these counts, the program reads the cgroup's files later. */
		if (!(process->flags & PF_KTHREAD) && !vmpin_budget_spend(&budget, THREAD_COST)) {
			limits->node = 0;
			limits->nr_levels = 0;
			return;
		}
		for (level = limits->nr_levels; level; level--) {
			if (!cgroup_is_descendant(pids_cgroup(thread), levels[level - 1]))
				break;
			limits->cgroup_counts[level - 1]++;
		}
	}
}

const struct vmpin_fork_limits *vmpin_fork_limits_read(struct task_struct *task, bool count_all,
						       struct vmpin_pool *pool)
{
	struct vmpin_fork_limits *limits = vmpin_counted_new(pool, sizeof(*limits), &limits_ops);
	const struct cred *cred;
	struct cgroup *cgroup;

	if (!limits)
		return NULL;
	limits->committed = (u64)vm_memory_committed() << PAGE_SHIFT;
	limits->deadline = task->policy == SCHED_DEADLINE && !task->sched_reset_on_fork;
	limits->nproc = task_rlimit(task, RLIMIT_NPROC);

	rcu_read_lock();
	cred = __task_cred(task);
	limits->nproc_outer = vmpin_nproc_tightest(cred, &limits->user, &limits->nproc);
	limits->nproc_exempt = uid_eq(cred->uid, GLOBAL_ROOT_UID) ||
			      (cred->user_ns == &init_user_ns &&
			       (cap_raised(cred->cap_effective, CAP_SYS_RESOURCE) ||
				cap_raised(cred->cap_effective, CAP_SYS_ADMIN)));
	cgroup = pids_cgroup(task);
	if (cgroup)
		limits->cgroup = vmpin_cgroup_path(cgroup, pool);
	if (count_all)
		count_threads(limits, cgroup);
	rcu_read_unlock();
	return limits;
}
