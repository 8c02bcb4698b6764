// SPDX-License-Identifier: GPL-2.0
/*
 * What filled a cgroup, taken before the victim's death changes it. The controller's statistics
 * are private, so this adds up the processes' own.
 */
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "task/shortage.h"

/* Of all workers together. The probe cannot sleep. */
#define MAX_THREADS 8192

struct tally {
	struct vmpin_shortage *shortage;
	struct mem_cgroup *memcg;
	kuid_t uid;
	unsigned int threads;
};

static void release(const void *object)
{
	vmpin_holders_put(&((const struct vmpin_shortage *)object)->largest);
}

static const struct vmpin_counted_ops shortage_ops = { .release = release };

static bool is_member(struct task_struct *process, void *context)
{
	const struct tally *tally = context;

#ifdef CONFIG_MEMCG
	if (tally->memcg)
		return cgroup_is_descendant(task_css(process, memory_cgrp_id)->cgroup,
					    tally->memcg->css.cgroup);
#endif
	return uid_eq(__task_cred(process)->uid, tally->uid);
}

static u64 resident(struct mm_struct *mm, int kind)
{
	return (u64)get_mm_counter(mm, kind) << PAGE_SHIFT;
}

/* A copy on write is a fault that leaves the resident size as it was. */
static void add_worker(struct tally *tally, struct task_struct *process, u64 anonymous)
{
	struct vmpin_shortage *shortage = tally->shortage;
	u64 inherited = min(vmpin_process_inherited(process), anonymous);
	u64 faults = READ_ONCE(process->signal->min_flt), grown = anonymous - inherited, touched;
	struct task_struct *thread;

	if (!inherited)
		return;
	for_each_thread(process, thread) {
		faults += READ_ONCE(thread->min_flt);
		if (++tally->threads >= MAX_THREADS)
			break;
	}
	touched = faults << PAGE_SHIFT;
	shortage->workers++;
	shortage->inherited += inherited;
	shortage->copied += min(inherited, touched - min(touched, grown));
}

static void add_process(struct task_struct *process, void *context)
{
	struct tally *tally = context;
	struct vmpin_shortage *shortage = tally->shortage;
	struct mm_struct *mm = process->mm;
	u64 anonymous = resident(mm, MM_ANONPAGES);

	shortage->processes++;
	shortage->anonymous += anonymous;
	shortage->shmem += resident(mm, MM_SHMEMPAGES);
	shortage->files = max(shortage->files, resident(mm, MM_FILEPAGES));
	add_worker(tally, process, anonymous);
	vmpin_holders_offer(&shortage->largest, vmpin_counted_pool(shortage), process, mm,
			    (u64)get_mm_rss(mm) << PAGE_SHIFT);
}

const struct vmpin_shortage *vmpin_shortage_read(struct mem_cgroup *memcg, kuid_t uid,
						 struct vmpin_pool *pool)
{
	struct vmpin_shortage *shortage;

	shortage = vmpin_counted_new(pool, sizeof(*shortage), &shortage_ops);
	if (!shortage)
		return NULL;
#ifdef CONFIG_MEMCG
	if (memcg) {
		shortage->charged = (u64)page_counter_read(&memcg->memory) << PAGE_SHIFT;
		shortage->kernel = vmpin_memcg_kernel_pages(memcg) << PAGE_SHIFT;
	}
#endif
	shortage->complete = vmpin_holders_walk(is_member, add_process,
						&(struct tally){ shortage, memcg, uid });
	return shortage;
}
