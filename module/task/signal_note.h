/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_SIGNAL_NOTE_H
#define _VMPIN_TASK_SIGNAL_NOTE_H

#include <linux/sched.h>

#include "base/pid.h"
#include "uapi/vmpin.h"

/* A caught signal explains a process's end only if the end comes within this time. */
#define VMPIN_SIGNAL_NOTE_NS	(120 * NSEC_PER_SEC)

/* A note of a signal that told a process to end. All zeroes means no signal. */
struct vmpin_signal_note {
	u64 time;
	int signal;
	u32 parent_death;		/* enum vmpin_parent_death, or 0 */
	kuid_t uid;
	struct vmpin_pid sender;	/* all zeroes if the kernel sent the signal */
	char comm[TASK_COMM_LEN];
};

/* Record when the first threads of @task's process fell asleep, before the signal wakes them. */
void vmpin_signal_note_sleepers(struct task_struct *task);
/* Record that the current task, or else the kernel, has told @task's process to end. */
void vmpin_signal_note_add(struct task_struct *task, int signal, bool by_current);

/* Get the first and last note, if they explain this process's end by @signal, or by exit for 0. */
bool vmpin_signal_note_get(struct vmpin_signal_note kept[2], int signal);
/* Return how long the current thread had slept when a signal woke it, or 0 if that is unknown. */
u64 vmpin_signal_note_time_asleep(void);

/* Count a signal of any kind that the current task has sent to @task's process. */
void vmpin_signal_note_count(struct task_struct *task, int signal);
/* Copy the counts of the signals sent to @task's process. Return false if none was counted. */
bool vmpin_signal_note_get_counts(struct task_struct *task,
				  struct vmpin_signal copy[VMPIN_NR_SIGNALS]);

void vmpin_signal_note_init(void);

#endif
