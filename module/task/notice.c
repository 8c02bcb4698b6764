// SPDX-License-Identifier: GPL-2.0
/* What only the sender's side of a signal shows: who sent it, and whom it woke after how long. */
#include "base/bucket.h"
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

static struct {
	spinlock_t lock;		/* guards the notices whose address leads here */
} ____cacheline_aligned_in_smp notice_locks[256];

#define lock_of(notices) (&vmpin_bucket_of(notice_locks, notices)->lock)

void vmpin_notice_prepare(struct task_struct *task)
{
	struct notices *notices = vmpin_process_get_part(task, VMPIN_PROCESS_NOTICES, sizeof(*notices));
	struct task_struct *thread;
	unsigned long flags;
	int i = 0;

	if (!notices)
		return;
	rcu_read_lock();
	spin_lock_irqsave(lock_of(notices), flags);
	for_each_thread(task, thread) {
		/* One that an earlier signal has woken keeps its entry. */
		if (task_state_to_char(thread) != 'R')
			notices->sleepers[i] = (struct sleeper){
				thread->pid, READ_ONCE(thread->nvcsw), vmpin_task_last_ran(thread)
			};
		if (++i == MAX_SLEEPERS)
			break;
	}
	spin_unlock_irqrestore(lock_of(notices), flags);
	rcu_read_unlock();
	vmpin_counted_put(notices);
}

static bool is_recent(const struct vmpin_notice *notice)
{
	return notice->signal && ktime_get_real_ns() < notice->time + VMPIN_NOTICE_NS;
}

void vmpin_notice_add(struct task_struct *task, int signal, bool by_current)
{
	struct notices *notices = vmpin_process_get_part(task, VMPIN_PROCESS_NOTICES, sizeof(*notices));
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
	spin_lock_irqsave(lock_of(notices), flags);
	if (!is_recent(&notices->first)) {
		notices->first = notice;
		notices->last = (struct vmpin_notice){};
	/* A handler raises again what it has caught. */
	} else if (!by_current || !same_thread_group(task, current)) {
		notices->last = notice;
	}
	spin_unlock_irqrestore(lock_of(notices), flags);
	vmpin_counted_put(notices);
}

bool vmpin_notice_get(struct vmpin_notice kept[2], int signal)
{
	struct notices *notices = vmpin_process_get_part(current, VMPIN_PROCESS_NOTICES, 0);
	unsigned long flags;

	if (!notices)
		return false;
	spin_lock_irqsave(lock_of(notices), flags);
	kept[0] = notices->first;
	kept[1] = notices->last;
	spin_unlock_irqrestore(lock_of(notices), flags);
	vmpin_counted_put(notices);
	return is_recent(&kept[0]) || is_recent(&kept[1]) ||
	       (signal && (signal == kept[0].signal || signal == kept[1].signal));
}

u64 vmpin_notice_slept(void)
{
	struct notices *notices = vmpin_process_get_part(current, VMPIN_PROCESS_NOTICES, 0);
	unsigned long flags;
	u64 since = 0;
	int i;

	if (!notices)
		return 0;
	spin_lock_irqsave(lock_of(notices), flags);
	for (i = 0; i < MAX_SLEEPERS; i++)
		if (notices->sleepers[i].tid == current->pid &&
		    notices->sleepers[i].sleeps == (u32)current->nvcsw)
			since = notices->sleepers[i].since;
	spin_unlock_irqrestore(lock_of(notices), flags);
	vmpin_counted_put(notices);
	return vmpin_task_asleep_since(since);
}

#define SIGNALS_SIZE (VMPIN_NR_SIGNALS * sizeof(struct vmpin_signal))

/* The signal's lock keeps the senders apart. Here an age is still a time, in milliseconds. */
void vmpin_notice_sent(struct task_struct *task, int signal)
{
	struct vmpin_signal *signals = vmpin_process_get_part(task, VMPIN_PROCESS_SIGNALS, SIGNALS_SIZE);

	if (signals && signal >= 1 && signal <= VMPIN_NR_SIGNALS) {
		WRITE_ONCE(signals[signal - 1].age, ktime_to_ms(ktime_get()));
		WRITE_ONCE(signals[signal - 1].count, signals[signal - 1].count + 1);
	}
	vmpin_counted_put(signals);
}

bool vmpin_notice_signals(struct task_struct *task, struct vmpin_signal copy[VMPIN_NR_SIGNALS])
{
	struct vmpin_signal *signals = vmpin_process_get_part(task, VMPIN_PROCESS_SIGNALS, 0);
	u32 now;
	int i;

	if (!signals)
		return false;
	memcpy(copy, signals, SIGNALS_SIZE);
	vmpin_counted_put(signals);
	now = ktime_to_ms(ktime_get());
	for (i = 0; i < VMPIN_NR_SIGNALS; i++)
		copy[i].age = copy[i].count ? now - copy[i].age : 0;
	return true;
}

void __init vmpin_notice_init(void)
{
	vmpin_bucket_init_all(notice_locks);
}
