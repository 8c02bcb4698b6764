// SPDX-License-Identifier: GPL-2.0
/*
 * Record what filled a cgroup, before the OOM victim's death changes it. The memory controller's
 * statistics are private, so add up the counters of the processes.
 */
#include <linux/memcontrol.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "base/counted.h"
#include "compat/mm.h"
#include "task/shortage.h"

#define THREAD_COST 40
/* One fault maps up to 64 KiB of a file. */
#define FILE_PAGES_A_FAULT DIV_ROUND_UP(SZ_64K, PAGE_SIZE)

struct tally {
	struct vmpin_shortage *shortage;
	struct mem_cgroup *memcg;
	kuid_t uid;
	struct vmpin_budget budget;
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

struct growth {
	u64 faults, anonymous, files;
};

static struct growth growth_of(struct tally *tally, struct task_struct *process)
{
	long anonymous = get_mm_counter(process->mm, MM_ANONPAGES);
	long files = get_mm_counter(process->mm, MM_FILEPAGES);
	u64 faults = READ_ONCE(process->signal->min_flt);
	struct task_struct *thread;

	for_each_thread(process, thread) {
		faults += READ_ONCE(thread->min_flt);
		anonymous += vmpin_uncounted_pages(thread, MM_ANONPAGES);
		files += vmpin_uncounted_pages(thread, MM_FILEPAGES);
		if (!vmpin_budget_spend(&tally->budget, THREAD_COST))
			break;
	}
	return (struct growth){ faults, max(anonymous, 0L) << PAGE_SHIFT,
				max(files, 0L) << PAGE_SHIFT };
}

/* A copy on write is a fault that leaves the resident size as it was. */
static void add_worker(struct vmpin_shortage *shortage, u64 inherited, const struct growth *growth)
{
	u64 grown = growth->anonymous - inherited + growth->files / FILE_PAGES_A_FAULT;
	u64 touched = growth->faults << PAGE_SHIFT;

	if (!inherited)
		return;
	shortage->workers++;
	shortage->inherited += inherited;
	shortage->copied += min(inherited, touched - min(touched, grown));
}

static void add_process(struct task_struct *process, void *context)
{
	struct tally *tally = context;
	struct vmpin_shortage *shortage = tally->shortage;
	const struct growth growth = growth_of(tally, process);
	struct mm_struct *mm = process->mm;

	shortage->processes++;
	shortage->anonymous += growth.anonymous;
	shortage->shmem += (u64)get_mm_counter(mm, MM_SHMEMPAGES) << PAGE_SHIFT;
	shortage->files = max(shortage->files, growth.files);
	add_worker(shortage, min(vmpin_process_inherited(process), growth.anonymous), &growth);
	vmpin_holders_offer(&shortage->largest, vmpin_counted_pool(shortage), process, mm,
			    (u64)get_mm_rss(mm) << PAGE_SHIFT);
}

const struct vmpin_shortage *vmpin_shortage_read(struct mem_cgroup *memcg, kuid_t uid,
						 struct vmpin_pool *pool)
{
	struct tally tally = { .memcg = memcg, .uid = uid, .budget = VMPIN_BUDGET };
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
	tally.shortage = shortage;
	shortage->complete = vmpin_holders_walk(is_member, add_process, &tally, &tally.budget);
	return shortage;
}
