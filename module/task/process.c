// SPDX-License-Identifier: GPL-2.0
/* Keep a record for each process that has something to remember, such as a rank or a tag. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/bucket.h"
#include "base/counted.h"
#include "base/state.h"
#include "compat/task.h"
#include "task/env.h"
#include "task/process.h"

/* Copies of a smaller parent cannot fill a cgroup, so a shell's children need no record. */
#define LARGE_PARENT SZ_4M

struct vmpin_process {
	struct rcu_head rcu;
	struct hlist_node node;
	struct pid *tgid;
	struct vmpin_lineage lineage;
	const struct vmpin_recipe __rcu *recipes;
	struct vmpin_ending *ending;
	void *parts[VMPIN_PROCESS_PARTS];
	u64 inherited;
	struct vmpin_pid ptracer;
	bool ptracer_any, ptracer_seen, secure;
};

u64 vmpin_process_epoch __read_mostly;
/* Every PR_SET_PTRACER of a process that started after this time has been seen. */
static u64 watched_since = U64_MAX;

static struct vmpin_bucket processes[1 << 12];

/* A bucket's lock guards its records' contents too. */
static struct vmpin_bucket *bucket_of(const struct task_struct *task)
{
	return vmpin_bucket_of(processes, task->signal);
}

static struct vmpin_process *find(struct task_struct *task)
{
	struct vmpin_process *process;
	const struct pid *tgid;

	rcu_read_lock();
	tgid = task_tgid(task);
	hlist_for_each_entry_rcu(process, &bucket_of(task)->head, node)
		if (process->tgid == tgid)
			break;
	rcu_read_unlock();
	return process;
}

static struct vmpin_pool *pool_of(struct task_struct *task)
{
	return &vmpin_quota_task_account(task)->pools[VMPIN_POOL_TASKS];
}

static void destroy(struct vmpin_process *process)
{
	hlist_del_rcu(&process->node);
	vmpin_process_put_lineage(&process->lineage);
	vmpin_counted_put(rcu_dereference_protected(process->recipes, true));
	vmpin_counted_put(process->ending);
	vmpin_counted_put(process->parts[VMPIN_PROCESS_NOTES]);
	vmpin_counted_put(process->parts[VMPIN_PROCESS_SIGNALS]);
	put_pid(process->tgid);
	vmpin_quota_free_rcu(&process->rcu);
}

static struct vmpin_process *make(struct task_struct *task)
{
	struct vmpin_process *process = find(task);

	lockdep_assert_held(&bucket_of(task)->lock);
	if (process || vmpin_is_blind(VMPIN_BLIND_TO_ENDS) || !atomic_read(&task->signal->live))
		return process;

	process = vmpin_quota_alloc(pool_of(task), sizeof(*process));
	if (!process) {
		vmpin_quota_detail_lost(pool_of(task)->account);
		return NULL;
	}
	process->tgid = get_task_pid(task, PIDTYPE_TGID);
	hlist_add_head_rcu(&process->node, &bucket_of(task)->head);
	/* Either the last thread's exit sees the record, or the test below sees the exit. */
	smp_mb();
	if (atomic_read(&task->signal->live))
		return process;
	destroy(process);
	return NULL;
}

void vmpin_process_get_lineage(struct task_struct *task, struct vmpin_lineage *lineage)
{
	const struct vmpin_process *process;
	unsigned long flags;

	memset(lineage, 0, sizeof(*lineage));
	if (!find(task))
		return;

	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	process = find(task);
	if (process) {
		*lineage = process->lineage;
		vmpin_counted_get(lineage->env);
	}
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
}

void vmpin_process_put_lineage(const struct vmpin_lineage *lineage)
{
	vmpin_counted_put(lineage->env);
}

bool vmpin_process_is_tagged(struct task_struct *task)
{
	const struct vmpin_process *process;
	bool tagged;

	rcu_read_lock();
	process = find(task);
	tagged = process && READ_ONCE(process->lineage.tags[0]);
	rcu_read_unlock();
	return tagged;
}

bool vmpin_process_is_in_job(struct task_struct *task)
{
	const struct vmpin_process *process;
	bool in_job;

	rcu_read_lock();
	process = find(task);
	in_job = process && (READ_ONCE(process->lineage.tags[0]) || READ_ONCE(process->lineage.in_job));
	rcu_read_unlock();
	return in_job;
}

static void set_recipes(struct vmpin_process *process, const struct vmpin_recipe *recipes)
{
	const struct vmpin_recipe *old = rcu_dereference_protected(process->recipes, true);

	rcu_assign_pointer(process->recipes, vmpin_counted_get(recipes));
	vmpin_counted_put(old);
}

const struct vmpin_recipe *vmpin_process_recipes(struct task_struct *task, struct mm_struct *mm)
{
	const struct vmpin_process *process = find(task);

	return process && vmpin_task_dumpable(task, mm) ? rcu_dereference(process->recipes) : NULL;
}

void vmpin_process_forget_program(bool secure)
{
	/* The record lasts as long as any thread of the process. */
	struct vmpin_process *process = find(current);
	const struct vmpin_ending *ending;
	void *notes = NULL, *signals = NULL;
	unsigned long flags;

	if (!process)
		return;
	spin_lock_irqsave(&bucket_of(current)->lock, flags);
	/* After an ordinary exec, the recipes' sender could as well have preloaded a library. */
	if (secure)
		set_recipes(process, NULL);
	ending = process->ending;
	WRITE_ONCE(process->ending, NULL);
	swap(process->parts[VMPIN_PROCESS_NOTES], notes);
	/* Keep the counts: a program may answer a signal with an exec before its parent asks. */
	if (secure || process->secure)
		swap(process->parts[VMPIN_PROCESS_SIGNALS], signals);
	process->secure = secure;
	spin_unlock_irqrestore(&bucket_of(current)->lock, flags);
	vmpin_counted_put(ending);
	vmpin_counted_put(notes);
	vmpin_counted_put(signals);
}

int vmpin_process_add_tag(u64 tag, const struct vmpin_recipe *recipes)
{
	struct vmpin_process *process;
	int err = 0;

	spin_lock_irq(&bucket_of(current)->lock);
	process = make(current);
	if (!process) {
		err = vmpin_is_blind(VMPIN_BLIND_TO_ENDS) ? -EOPNOTSUPP : -ENOMEM;
	} else if (process->lineage.tags[VMPIN_MAX_TAGS - 1]) {
		err = -EMLINK;
	} else {
		memmove(&process->lineage.tags[1], &process->lineage.tags[0],
			(VMPIN_MAX_TAGS - 1) * sizeof(tag));
		WRITE_ONCE(process->lineage.tags[0], tag);
		if (recipes)
			set_recipes(process, recipes);
	}
	spin_unlock_irq(&bucket_of(current)->lock);
	return err;
}

const struct vmpin_ending *vmpin_process_get_ending(struct task_struct *task)
{
	const struct vmpin_ending *ending;
	struct vmpin_process *process;
	unsigned long flags;

	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	process = make(task);
	if (process && !process->ending) {
		WRITE_ONCE(process->ending,
			   vmpin_counted_new(pool_of(task), sizeof(*ending), NULL));
		if (!process->ending)
			vmpin_quota_detail_lost(pool_of(task)->account);
	}
	ending = process ? vmpin_counted_get(process->ending) : NULL;
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
	return ending;
}

void *vmpin_process_get_part(struct task_struct *task, enum vmpin_process_part which, size_t size)
{
	struct vmpin_process *process;
	unsigned long flags;
	void *part;

	if (!size && !find(task))
		return NULL;
	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	process = size ? make(task) : find(task);
	if (process && !process->parts[which] && size) {
		process->parts[which] = vmpin_counted_new(pool_of(task), size, NULL);
		if (!process->parts[which])
			vmpin_quota_detail_lost(pool_of(task)->account);
	}
	part = process ? vmpin_counted_get(process->parts[which]) : NULL;
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
	return part;
}

void vmpin_process_set_ending(u32 status)
{
	/* The record lasts as long as any thread of the process. */
	const struct vmpin_process *process = find(current);
	unsigned long flags;

	if (!process || !READ_ONCE(process->ending))
		return;
	spin_lock_irqsave(&bucket_of(current)->lock, flags);
	if (!process->ending->time) {
		process->ending->status = status;
		vmpin_identity_read(&process->ending->identity, current, current->mm);
		/* Pairs with put_death(). */
		smp_store_release(&process->ending->time, ktime_get_real_ns());
	}
	spin_unlock_irqrestore(&bucket_of(current)->lock, flags);
}

u64 vmpin_process_inherited(struct task_struct *task)
{
	const struct vmpin_process *process;
	u64 inherited;

	rcu_read_lock();
	process = find(task);
	inherited = process ? READ_ONCE(process->inherited) : 0;
	rcu_read_unlock();
	return inherited;
}

void vmpin_process_set_ptracer(const struct vmpin_pid *tracer, bool any)
{
	struct vmpin_process *process;
	unsigned long flags;

	spin_lock_irqsave(&bucket_of(current)->lock, flags);
	process = make(current);
	if (process) {
		process->ptracer = *tracer;
		process->ptracer_any = any;
		process->ptracer_seen = true;
	} else {
		WRITE_ONCE(watched_since, ktime_get_ns());
	}
	spin_unlock_irqrestore(&bucket_of(current)->lock, flags);
}

bool vmpin_process_get_ptracer(struct task_struct *task, struct vmpin_pid *tracer, bool *any)
{
	const struct vmpin_process *process;
	unsigned long flags;
	bool known;

	rcu_read_lock();
	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	process = find(task);
	known = !vmpin_is_blind(VMPIN_BLIND_TO_PTRACERS) && pid_alive(task) &&
		(task->group_leader->start_time > READ_ONCE(watched_since) ||
		 (process && process->ptracer_seen));
	*tracer = process ? process->ptracer : (struct vmpin_pid){};
	*any = process && process->ptracer_any;
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
	rcu_read_unlock();
	return known;
}

void vmpin_process_forked(struct task_struct *parent, struct task_struct *child)
{
	struct vmpin_process *process, *own = find(parent);
	const struct vmpin_recipe *recipes = NULL;
	struct vmpin_lineage lineage;
	unsigned long flags;
	u64 inherited = 0;

	/* The child has not run yet, so its mm cannot change. */
	if (child->mm && child->mm != parent->mm)
		inherited = (u64)get_mm_counter(parent->mm, MM_ANONPAGES) << PAGE_SHIFT;
	if (inherited < LARGE_PARENT && !own)
		return;
	vmpin_process_get_lineage(parent, &lineage);
	if (own) {
		spin_lock_irqsave(&bucket_of(parent)->lock, flags);
		recipes = vmpin_counted_get(rcu_dereference_protected(own->recipes, true));
		spin_unlock_irqrestore(&bucket_of(parent)->lock, flags);
	}
	spin_lock_irqsave(&bucket_of(child)->lock, flags);
	process = make(child);
	if (process) {
		set_recipes(process, recipes);
		swap(process->lineage, lineage);
		WRITE_ONCE(process->inherited, inherited < LARGE_PARENT ? 0 : inherited);
	}
	spin_unlock_irqrestore(&bucket_of(child)->lock, flags);
	vmpin_process_put_lineage(&lineage);
	vmpin_counted_put(recipes);
}

static const char *mpi_rank(const char *env)
{
	return vmpin_env_find(env, "OMPI_COMM_WORLD_RANK=") ?: vmpin_env_find(env, "PMIX_RANK=") ?:
	       vmpin_env_find(env, "PMI_RANK=") ?: vmpin_env_find(env, "PMI_ID=");
}

/* The process that gave out the ranks is the one that ends them. It also stands for the id that PMI lacks. */
static void note_launcher(struct vmpin_lineage *lineage, struct task_struct *task, const char *env)
{
	const char *inherited = mpi_rank(lineage->env), *rank = mpi_rank(env);
	struct task_struct *launcher;

	if (rank && inherited && !strcmp(rank, inherited))
		return;
	rcu_read_lock();
	launcher = rank ? vmpin_process_parent(task) : NULL;
	lineage->launcher = vmpin_pid_of(launcher, PIDTYPE_TGID);
	lineage->launcher_start_time = launcher && pid_alive(launcher) ?
				       READ_ONCE(launcher->group_leader)->start_boottime : 0;
	rcu_read_unlock();
}

void vmpin_process_read_program(struct task_struct *task, bool execute_only)
{
	const char *env = vmpin_env_read(pool_of(task));
	struct vmpin_process *process;
	unsigned long flags;

	if (!env && !execute_only && !find(task))
		return;
	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	/* A process that is being adopted may have called exec meanwhile. */
	process = READ_ONCE(task->mm) == current->mm ? make(task) : NULL;
	if (process) {
		note_launcher(&process->lineage, task, env);
		if (vmpin_env_names_job(env))
			WRITE_ONCE(process->lineage.in_job, true);
		swap(process->lineage.env, env);
		process->lineage.execute_only = execute_only;
		WRITE_ONCE(process->inherited, 0);
	}
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
	vmpin_counted_put(env);
}

void vmpin_process_ended(struct task_struct *task)
{
	struct vmpin_process *process;
	unsigned long flags;

	/* Pairs with make(). Most processes have no record, and take no lock. */
	smp_mb();
	if (!find(task))
		return;
	spin_lock_irqsave(&bucket_of(task)->lock, flags);
	process = find(task);
	if (process)
		destroy(process);
	spin_unlock_irqrestore(&bucket_of(task)->lock, flags);
}

void __init vmpin_process_init(void)
{
	vmpin_bucket_init_all(processes);
}

void __init vmpin_process_begin_epoch(void)
{
	vmpin_process_epoch = ktime_get_real_ns();
	WRITE_ONCE(watched_since, ktime_get_ns());
}

void vmpin_process_uninit(void)
{
	struct vmpin_process *process;
	struct vmpin_bucket *bucket;
	struct hlist_node *next;

	vmpin_bucket_for_each(bucket, processes)
		hlist_for_each_entry_safe(process, next, &bucket->head, node)
			destroy(process);
}
