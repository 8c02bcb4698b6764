// SPDX-License-Identifier: GPL-2.0
/* Process ids that stay valid after their process has gone, and hold no reference. */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "base/pid.h"
#include "compat/backport.h"

struct vmpin_pid vmpin_pid_of(struct task_struct *task, enum pid_type type)
{
	struct vmpin_pid kept = {};
	const struct pid *pid;
	unsigned int level;

	if (!task || !pid_alive(task))
		return kept;
	if (type == PIDTYPE_TGID)
		task = READ_ONCE(task->group_leader);
	pid = READ_ONCE(task->thread_pid);
	if (!pid)
		return kept;
	kept.born = task->start_time;
	for (level = 0; level <= pid->level; level++) {
		unsigned int slot = min(level, VMPIN_NS_LEVELS - 1U);

		kept.numbers[slot].ns = pid->numbers[level].ns->ns.inum;
		kept.numbers[slot].nr = pid->numbers[level].nr;
	}
	return kept;
}

bool vmpin_pid_is(const struct vmpin_pid *pid, const struct task_struct *task)
{
	return pid->numbers[0].nr == task->tgid &&
	       pid->born == READ_ONCE(task->group_leader)->start_time;
}

u64 vmpin_pid_ns_born(struct pid_namespace *ns)
{
	const struct task_struct *first;
	u64 born;

	if (!ns->level)
		return 0;
	rcu_read_lock();
	first = pid_task(find_pid_ns(1, ns), PIDTYPE_PID);
	born = first ? first->start_time : U64_MAX;
	rcu_read_unlock();
	return born;
}

/* Namespace numbers are reused, but an old namespace's tasks are older than the new namespace. */
pid_t vmpin_pid_in(const struct vmpin_pid *pid, const struct pid_namespace *ns, u64 ns_born)
{
	unsigned int slot = min(ns->level, VMPIN_NS_LEVELS - 1U);

	if (pid->numbers[slot].ns != ns->ns.inum || pid->born < ns_born)
		return 0;
	return pid->numbers[slot].nr;
}

struct pid *vmpin_pid_next(struct pid_namespace *ns, pid_t *nr, enum pid_type type)
{
	struct pid *pid;
	bool found;

	for (;; ++*nr) {
		cond_resched();
		rcu_read_lock();
		pid = idr_get_next(&ns->idr, nr);
		found = !pid || pid_has_task(pid, type);
		if (found)
			get_pid(pid);
		rcu_read_unlock();
		if (found)
			return pid;
	}
}
