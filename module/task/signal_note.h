/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_SIGNAL_NOTE_H
#define _VMPIN_TASK_SIGNAL_NOTE_H

#include <linux/sched.h>

#include "base/pid.h"
#include "uapi/vmpin.h"

/* An end that comes later than this after a caught signal is not put down to it. */
#define VMPIN_SIGNAL_NOTE_NS	(120 * NSEC_PER_SEC)

/* A signal that told a process to end. All zeroes is none. */
struct vmpin_signal_note {
	u64 time;
	int signal;
	kuid_t uid;
	struct vmpin_pid sender;	/* none for the kernel */
	char comm[TASK_COMM_LEN];
};

/* Before the signal wakes them: notes since when the first threads of @task's process sleep. */
void vmpin_signal_note_sleepers(struct task_struct *task);
/* The current task, or else the kernel, has sent it. */
void vmpin_signal_note_add(struct task_struct *task, int signal, bool by_current);

/* The first and the last that explain the current process's end by @signal, or by exit for 0. */
bool vmpin_signal_note_get(struct vmpin_signal_note kept[2], int signal);
/* How long the current thread had slept when a signal woke it, or 0 if that is not known. */
u64 vmpin_signal_note_time_asleep(void);

/* The current task has sent any @signal to @task's process. */
void vmpin_signal_note_count(struct task_struct *task, int signal);
/* Returns false if that has never happened. */
bool vmpin_signal_note_get_counts(struct task_struct *task,
				  struct vmpin_signal copy[VMPIN_NR_SIGNALS]);

void vmpin_signal_note_init(void);

#endif
