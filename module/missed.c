// SPDX-License-Identifier: GPL-2.0
/*
 * When calls were missed, and whose they may have been. Kprobes only counts them, so the count is
 * looked at whenever a process ends, and whoever had a process by then may have been affected.
 */
#include <linux/sched/signal.h>

#include "missed.h"
#include "probe.h"

static atomic64_t counted;
static u64 noticed;			/* CLOCK_MONOTONIC, like a task's start */

static u64 notice(void)
{
	s64 seen = atomic64_read(&counted), count = vmpin_probe_missed();

	if (count > seen) {
		WRITE_ONCE(noticed, ktime_get_ns());
		/* Pairs with the barrier below: whoever sees the count also sees its time. */
		atomic64_cmpxchg(&counted, seen, count);
	}
	/* Pairs with the exchange above. */
	smp_rmb();
	return READ_ONCE(noticed);
}

static void blame(struct task_struct *process, u64 time)
{
	if (process->start_time < time && !(process->flags & PF_KTHREAD))
		WRITE_ONCE(vmpin_quota_task_account(process)->missed_at, time);
}

void vmpin_missed_blame(struct task_struct *task)
{
	blame(task->group_leader, notice());
}

u64 vmpin_missed_latest(struct vmpin_account *account)
{
	struct task_struct *process;
	u64 time = notice();

	if (time && account) {
		rcu_read_lock();
		for_each_process(process)
			blame(process, time);
		rcu_read_unlock();
		time = READ_ONCE(account->missed_at);
	}
	return time ? ktime_to_ns(ktime_mono_to_real(ns_to_ktime(time))) : 0;
}
