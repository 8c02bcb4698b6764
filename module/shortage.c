// SPDX-License-Identifier: GPL-2.0
/*
 * What filled a cgroup, taken before the victim's death changes it. The controller's statistics
 * are private, so this adds up the processes' own.
 */
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>

#include "compat/mm.h"
#include "lock.h"
#include "share.h"
#include "shortage.h"

/* Processes, and threads of workers. The probe cannot sleep. */
#define MAX_VISITS 16384

static void release(const void *object)
{
	vmpin_holders_put(&((const struct vmpin_shortage *)object)->largest);
}

static const struct vmpin_share_ops shortage_ops = { .release = release };

static bool is_member(struct task_struct *task, struct mem_cgroup *memcg, kuid_t uid)
{
#ifdef CONFIG_MEMCG
	if (memcg)
		return cgroup_is_descendant(task_css(task, memory_cgrp_id)->cgroup,
					    memcg->css.cgroup);
#endif
	return uid_eq(__task_cred(task)->uid, uid);
}

static u64 resident(struct mm_struct *mm, int kind)
{
	return (u64)get_mm_counter(mm, kind) << PAGE_SHIFT;
}

/* A copy on write is a fault that leaves the resident size as it was. */
static void add_worker(struct vmpin_shortage *shortage, struct task_struct *process, u64 anonymous,
		       unsigned int *visits)
{
	u64 inherited = min(vmpin_process_inherited(process), anonymous);
	u64 faults = READ_ONCE(process->signal->min_flt), grown = anonymous - inherited, touched;
	struct task_struct *thread;

	if (!inherited)
		return;
	for_each_thread(process, thread) {
		faults += READ_ONCE(thread->min_flt);
		if (++*visits >= MAX_VISITS)
			break;
	}
	touched = faults << PAGE_SHIFT;
	shortage->workers++;
	shortage->inherited += inherited;
	shortage->copied += min(inherited, touched - min(touched, grown));
}

static void add_process(struct vmpin_shortage *shortage, struct task_struct *process,
			struct mm_struct *mm, unsigned int *visits)
{
	u64 anonymous = resident(mm, MM_ANONPAGES);

	shortage->processes++;
	shortage->anonymous += anonymous;
	shortage->shmem += resident(mm, MM_SHMEMPAGES);
	shortage->files = max(shortage->files, resident(mm, MM_FILEPAGES));
	add_worker(shortage, process, anonymous, visits);
	vmpin_holders_offer(&shortage->largest, vmpin_share_pool(shortage), process, mm,
			    (u64)get_mm_rss(mm) << PAGE_SHIFT);
}

const struct vmpin_shortage *vmpin_shortage_read(struct mem_cgroup *memcg, kuid_t uid,
						 struct vmpin_pool *pool)
{
	struct vmpin_shortage *shortage;
	struct task_struct *process;
	unsigned int visits = 0;

	shortage = vmpin_share_private(pool, sizeof(*shortage), &shortage_ops);
	if (!shortage)
		return NULL;
#ifdef CONFIG_MEMCG
	if (memcg) {
		shortage->charged = (u64)page_counter_read(&memcg->memory) << PAGE_SHIFT;
		shortage->kernel = vmpin_memcg_kernel_pages(memcg) << PAGE_SHIFT;
	}
#endif
	shortage->complete = true;
	rcu_read_lock();
	for_each_process(process) {
		if (++visits >= MAX_VISITS) {
			shortage->complete = false;
			break;
		}
		if ((process->flags & PF_KTHREAD) || !is_member(process, memcg, uid))
			continue;
		if (!vmpin_lock_try_task(process)) {
			shortage->complete = false;
			continue;
		}
		/* A child of vfork has its parent's memory, and none of its own. */
		if (process->mm && !process->vfork_done)
			add_process(shortage, process, process->mm, &visits);
		else if (!process->mm && get_nr_threads(process) > 1)
			shortage->complete = false;
		task_unlock(process);
	}
	rcu_read_unlock();
	return shortage;
}
