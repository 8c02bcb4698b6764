// SPDX-License-Identifier: GPL-2.0
/* Record what only a signal's sender can see: who sent it, and how long its targets had slept. */
#include "base/bucket.h"
#include "base/counted.h"
#include "compat/task.h"
#include "task/process.h"
#include "task/signal_note.h"

#define MAX_SLEEPERS 32

struct notes {
	struct vmpin_signal_note first, last;
	struct sleeper {
		pid_t tid;
		u32 sleeps;		/* nvcsw; the same count means the same sleep */
		u64 since;
	} sleepers[MAX_SLEEPERS];
};

static struct {
	spinlock_t lock;		/* guards the notes whose address hashes here */
} ____cacheline_aligned_in_smp note_locks[256];

#define lock_of(notes) (&vmpin_bucket_of(note_locks, notes)->lock)

void vmpin_signal_note_sleepers(struct task_struct *task)
{
	struct notes *notes = vmpin_process_get_part(task, VMPIN_PROCESS_NOTES, sizeof(*notes));
	struct task_struct *thread;
	unsigned long flags;
	int i = 0;

	if (!notes)
		return;
	rcu_read_lock();
	spin_lock_irqsave(lock_of(notes), flags);
	for_each_thread(task, thread) {
		char state = task_state_to_char(thread);

		/* A stopped thread waits for nothing. One that an earlier signal has woken keeps its entry. */
		if (state == 'T' || state == 't' || vmpin_task_is_frozen(thread))
			notes->sleepers[i] = (struct sleeper){};
		else if (state != 'R')
			notes->sleepers[i] = (struct sleeper){
				thread->pid, READ_ONCE(thread->nvcsw), vmpin_task_last_ran(thread)
			};
		if (++i == MAX_SLEEPERS)
			break;
	}
	spin_unlock_irqrestore(lock_of(notes), flags);
	rcu_read_unlock();
	vmpin_counted_put(notes);
}

static bool is_recent(const struct vmpin_signal_note *note)
{
	return note->signal && ktime_get_real_ns() < note->time + VMPIN_SIGNAL_NOTE_NS;
}

void vmpin_signal_note_add(struct task_struct *task, int signal, bool by_current)
{
	struct notes *notes = vmpin_process_get_part(task, VMPIN_PROCESS_NOTES, sizeof(*notes));
	struct vmpin_signal_note note = { ktime_get_real_ns(), signal };
	unsigned long flags;

	if (!notes)
		return;
	/* An exiting thread sends no signal of its own accord. */
	if (by_current && (current->flags & PF_EXITING) && signal == READ_ONCE(task->pdeath_signal))
		note.parent_death = atomic_read(&current->signal->live) &&
				    !(READ_ONCE(current->signal->flags) & SIGNAL_GROUP_EXIT) ?
				    VMPIN_PARENT_THREAD_ENDED : VMPIN_PARENT_ENDED;
	if (by_current) {
		rcu_read_lock();
		note.uid = current_uid();
		note.sender = vmpin_pid_of(current, PIDTYPE_TGID);
		memcpy(note.comm, current->group_leader->comm, sizeof(note.comm) - 1);
		rcu_read_unlock();
	}
	spin_lock_irqsave(lock_of(notes), flags);
	if (!is_recent(&notes->first)) {
		notes->first = note;
		notes->last = (struct vmpin_signal_note){};
	/* Ignore a signal that the process's own handler raises again. */
	} else if (!by_current || !same_thread_group(task, current)) {
		notes->last = note;
	}
	spin_unlock_irqrestore(lock_of(notes), flags);
	vmpin_counted_put(notes);
}

bool vmpin_signal_note_get(struct vmpin_signal_note kept[2], int signal)
{
	struct notes *notes = vmpin_process_get_part(current, VMPIN_PROCESS_NOTES, 0);
	unsigned long flags;

	if (!notes)
		return false;
	spin_lock_irqsave(lock_of(notes), flags);
	kept[0] = notes->first;
	kept[1] = notes->last;
	spin_unlock_irqrestore(lock_of(notes), flags);
	vmpin_counted_put(notes);
	return is_recent(&kept[0]) || is_recent(&kept[1]) ||
	       (signal && (signal == kept[0].signal || signal == kept[1].signal));
}

u64 vmpin_signal_note_time_asleep(void)
{
	struct notes *notes = vmpin_process_get_part(current, VMPIN_PROCESS_NOTES, 0);
	unsigned long flags;
	u64 since = 0;
	int i;

	if (!notes)
		return 0;
	spin_lock_irqsave(lock_of(notes), flags);
	for (i = 0; i < MAX_SLEEPERS; i++)
		if (notes->sleepers[i].tid == current->pid &&
		    notes->sleepers[i].sleeps == (u32)current->nvcsw)
			since = notes->sleepers[i].since;
	spin_unlock_irqrestore(lock_of(notes), flags);
	vmpin_counted_put(notes);
	return vmpin_task_asleep_since(since);
}

#define SIGNALS_SIZE (VMPIN_NR_SIGNALS * sizeof(struct vmpin_signal))

/* The signal lock serialises senders. The stored age is a timestamp, in milliseconds. */
void vmpin_signal_note_count(struct task_struct *task, int signal)
{
	struct vmpin_signal *signals = vmpin_process_get_part(task, VMPIN_PROCESS_SIGNALS, SIGNALS_SIZE);

	if (signals && signal >= 1 && signal <= VMPIN_NR_SIGNALS) {
		WRITE_ONCE(signals[signal - 1].age, ktime_to_ms(ktime_get()));
		WRITE_ONCE(signals[signal - 1].count, signals[signal - 1].count + 1);
	}
	vmpin_counted_put(signals);
}

bool vmpin_signal_note_get_counts(struct task_struct *task,
				  struct vmpin_signal copy[VMPIN_NR_SIGNALS])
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

void __init vmpin_signal_note_init(void)
{
	vmpin_bucket_init_all(note_locks);
}
