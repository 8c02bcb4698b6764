// SPDX-License-Identifier: GPL-2.0
/* What only the sender's side of a signal shows: who sent it, and whom it woke after how long. */
#include "base/counted.h"
#include "compat/task.h"
#include "task/notice.h"
#include "task/process.h"

#define MAX_SLEEPERS 32

struct notices {
	struct vmpin_notice first, last;
	struct sleeper {
		pid_t tid;
		u32 sleeps;		/* while that count stands, it is the same sleep */
		u64 since;
	} sleepers[MAX_SLEEPERS];
};

static DEFINE_SPINLOCK(notices_lock);

void vmpin_notice_prepare(struct task_struct *task)
{
	struct notices *notices = vmpin_process_get_notices(task, sizeof(*notices));
	struct task_struct *thread;
	unsigned long flags;
	int i = 0;

	if (!notices)
		return;
	rcu_read_lock();
	spin_lock_irqsave(&notices_lock, flags);
	for_each_thread(task, thread) {
		/* One that an earlier signal has woken keeps its entry. */
		if (task_state_to_char(thread) != 'R')
			notices->sleepers[i] = (struct sleeper){
				thread->pid, READ_ONCE(thread->nvcsw), vmpin_task_last_ran(thread)
			};
		if (++i == MAX_SLEEPERS)
			break;
	}
	spin_unlock_irqrestore(&notices_lock, flags);
	rcu_read_unlock();
	vmpin_counted_put(notices);
}

static bool is_recent(const struct vmpin_notice *notice)
{
	return notice->signal && ktime_get_real_ns() < notice->time + VMPIN_NOTICE_NS;
}

void vmpin_notice_add(struct task_struct *task, int signal, bool by_current)
{
	struct notices *notices = vmpin_process_get_notices(task, sizeof(*notices));
	struct vmpin_notice notice = { ktime_get_real_ns(), signal };
	unsigned long flags;

	if (!notices)
		return;
	if (by_current) {
		rcu_read_lock();
		notice.uid = current_uid();
		notice.sender = vmpin_pid_of(current, PIDTYPE_TGID);
		memcpy(notice.comm, current->group_leader->comm, sizeof(notice.comm) - 1);
		rcu_read_unlock();
	}
	spin_lock_irqsave(&notices_lock, flags);
	if (!is_recent(&notices->first)) {
		notices->first = notice;
		notices->last = (struct vmpin_notice){};
	/* A handler raises again what it has caught. */
	} else if (!by_current || !same_thread_group(task, current)) {
		notices->last = notice;
	}
	spin_unlock_irqrestore(&notices_lock, flags);
	vmpin_counted_put(notices);
}

bool vmpin_notice_get(struct vmpin_notice kept[2], int signal)
{
	struct notices *notices = vmpin_process_get_notices(current, 0);
	unsigned long flags;

	if (!notices)
		return false;
	spin_lock_irqsave(&notices_lock, flags);
	kept[0] = notices->first;
	kept[1] = notices->last;
	spin_unlock_irqrestore(&notices_lock, flags);
	vmpin_counted_put(notices);
	return is_recent(&kept[0]) || is_recent(&kept[1]) ||
	       (signal && (signal == kept[0].signal || signal == kept[1].signal));
}

u64 vmpin_notice_slept(void)
{
	struct notices *notices = vmpin_process_get_notices(current, 0);
	unsigned long flags;
	u64 since = 0;
	int i;

	if (!notices)
		return 0;
	spin_lock_irqsave(&notices_lock, flags);
	for (i = 0; i < MAX_SLEEPERS; i++)
		if (notices->sleepers[i].tid == current->pid &&
		    notices->sleepers[i].sleeps == (u32)current->nvcsw)
			since = notices->sleepers[i].since;
	spin_unlock_irqrestore(&notices_lock, flags);
	vmpin_counted_put(notices);
	return vmpin_task_asleep_since(since);
}
