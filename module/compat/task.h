/* SPDX-License-Identifier: GPL-2.0 */
/* Access the task and credential state that different kernels keep in different places. */
#ifndef _VMPIN_COMPAT_TASK_H
#define _VMPIN_COMPAT_TASK_H

#include <linux/cred.h>
#include <linux/kprobes.h>
#include <linux/sched/clock.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/user_namespace.h>

#include "compat/backport.h"

/* Call these two functions under rcu_read_lock(), with the task's own @mm. */
#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool vmpin_task_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	return READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}

static inline struct user_namespace *vmpin_task_exec_ns(struct task_struct *task,
							struct mm_struct *mm)
{
	return rcu_dereference(task->exec_state)->user_ns;
}
#else
#include <linux/binfmts.h>

static inline bool vmpin_task_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}

static inline struct user_namespace *vmpin_task_exec_ns(struct task_struct *task,
							struct mm_struct *mm)
{
	return mm->user_ns;
}
#endif

#ifdef HAVE_UCOUNT_RLIMIT
#define vmpin_nproc_count(ucounts)	get_rlimit_value(ucounts, UCOUNT_RLIMIT_NPROC)
#define vmpin_nproc_max(ns)		READ_ONCE((ns)->rlimit_max[UCOUNT_RLIMIT_NPROC])
#else
#define vmpin_nproc_count(ucounts)	get_ucounts_value(ucounts, UCOUNT_RLIMIT_NPROC)
#define vmpin_nproc_max(ns)		READ_ONCE((ns)->ucount_max[UCOUNT_RLIMIT_NPROC])
#endif

/* Find the task count nearest to its RLIMIT_NPROC. Return true if an outer namespace has it. */
static inline bool vmpin_nproc_tightest(const struct cred *cred, u64 *count, u64 *limit)
{
#ifdef HAVE_UCOUNT_NPROC
	struct ucounts *level = cred->ucounts;
	bool outer = false;

	*count = vmpin_nproc_count(level);
	for (; level->ns->ucounts; level = level->ns->ucounts) {
		s64 used = vmpin_nproc_count(level->ns->ucounts);
		s64 max = vmpin_nproc_max(level->ns);

		if (max != LONG_MAX && max - used < (s64)(min_t(u64, *limit, LONG_MAX) - *count)) {
			*count = used;
			*limit = max;
			outer = true;
		}
	}
	return outer;
#else
	*count = atomic_read(&cred->user->processes);
	return false;
#endif
}

/* Return when a sleeping task last ran, by local_clock(), or 0. The result is never too late. */
static inline u64 vmpin_task_last_ran(const struct task_struct *task)
{
	/* The clock behind exec_start stands still during interrupts. */
	u64 time = READ_ONCE(task->se.exec_start);

#ifdef CONFIG_SCHED_INFO
	u64 arrival = READ_ONCE(task->sched_info.last_arrival);

	if (arrival && task->policy == SCHED_NORMAL)
		arrival += task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
	time = max(time, arrival);
#endif
	return time;
}

/* Return 0 if @last_ran is unknown, and otherwise at least 1, as two CPUs' clocks differ. */
static inline u64 vmpin_task_asleep_since(u64 last_ran)
{
	return last_ran ? max_t(s64, local_clock() - last_ran, 1) : 0;
}

static inline bool vmpin_task_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	/* Pairs with finish_task(), after which the task's registers and stack stand still. */
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

/* The number is the same on every CPU, and RHEL 8's headers lack it. */
#define VMPIN_NR_IO_URING_REGISTER 427

static inline unsigned long vmpin_task_robust_list(const struct task_struct *task)
{
#ifdef HAVE_TASK_FUTEX
	return (unsigned long)READ_ONCE(task->futex.robust_list);
#else
	return (unsigned long)READ_ONCE(task->robust_list);
#endif
}

/* Return a counter that grows at each exec. RHEL 8 keeps the counter in a task extension. */
static inline u64 vmpin_task_execs(const struct task_struct *task)
{
#ifdef HAVE_SELF_EXEC_ID
	return READ_ONCE(task->self_exec_id);
#else
	return READ_ONCE(task->task_struct_rh->self_exec_id);
#endif
}

/*
 * Find the return address that return probes have replaced with @trampoline in the current task's
 * innermost call. Return 0 if the kernel does not expose that address.
 */
static inline unsigned long vmpin_task_probed_return(unsigned long trampoline)
{
#if defined(CONFIG_KRETPROBE_ON_RETHOOK)
	const struct rethook_node *node;

	llist_for_each_entry(node, current->rethooks.first, llist)
		if (node->ret_addr != trampoline)
			return node->ret_addr;
#elif defined(HAVE_TASK_KRETPROBES)
	const struct kretprobe_instance *instance;

	llist_for_each_entry(instance, current->kretprobe_instances.first, llist)
		if ((unsigned long)instance->ret_addr != trampoline)
			return (unsigned long)instance->ret_addr;
#endif
	return 0;
}

/* kernel_cap_t was two 32-bit halves, low first, before 6.3. */
static inline u64 vmpin_caps(kernel_cap_t caps)
{
	u64 bits = 0;
	int cap;

	for (cap = 0; cap <= CAP_LAST_CAP; cap++)
		if (cap_raised(caps, cap))
			bits |= BIT_ULL(cap);
	return bits;
}

/* The freezer of cgroup v2 (5.2) sets a job control flag. That of v1 is the system's freezer. */
static inline bool vmpin_task_is_frozen(struct task_struct *task)
{
#ifdef JOBCTL_TRAP_FREEZE
	if (READ_ONCE(task->jobctl) & JOBCTL_TRAP_FREEZE)
		return true;
#endif
#ifdef PF_FROZEN
	return READ_ONCE(task->flags) & PF_FROZEN;
#else
	return READ_ONCE(task->__state) & TASK_FROZEN;
#endif
}

#endif
