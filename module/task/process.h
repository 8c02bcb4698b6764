/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_PROCESS_H
#define _VMPIN_TASK_PROCESS_H

#include <linux/sched/signal.h>

#include "task/identity.h"
#include "uapi/vmpin.h"
#include "uapi/vmpin_chain.h"

/* What a process hands down to its children. It holds a reference to @env. */
struct vmpin_lineage {
	const char *env;
	struct vmpin_pid launcher;
	u64 tags[VMPIN_MAX_TAGS];	/* innermost first; 0 where unused */
	bool in_job;			/* it or an ancestor had a launcher's variables */
	bool execute_only;		/* its user may not read its program */
};

/* How a program ended. Its events share this. If it called exec instead, this stays empty. */
struct vmpin_ending {
	u64 time;			/* 0 while the process lives; set last */
	u32 status;			/* as wait() gives it */
	struct vmpin_identity identity;
};

/* What task/notice.c keeps with a process. */
enum vmpin_process_part { VMPIN_PROCESS_NOTES, VMPIN_PROCESS_SIGNALS, VMPIN_PROCESS_PARTS };

static inline bool vmpin_lineage_has_tag(const struct vmpin_lineage *lineage, u64 tag)
{
	int i;

	for (i = 0; tag && i < VMPIN_MAX_TAGS; i++)
		if (lineage->tags[i] == tag)
			return true;
	return false;
}

/* Under RCU. NULL once the task has been reaped. */
static inline struct task_struct *vmpin_process_parent(const struct task_struct *task)
{
	return pid_alive(task) ? rcu_dereference(task->real_parent) : NULL;
}

void vmpin_process_get_lineage(struct task_struct *task, struct vmpin_lineage *lineage);
void vmpin_process_put_lineage(const struct vmpin_lineage *lineage);
bool vmpin_process_is_tagged(struct task_struct *task);
/* Whether it is tagged, a rank, or the descendant of one. */
bool vmpin_process_is_in_job(struct task_struct *task);
/* @recipes is an interned object that replaces the process's, or NULL. */
int vmpin_process_add_tag(u64 tag, const struct vmpin_recipe *recipes);
/* Under RCU. NULL if it has none, or is not dumpable. */
const struct vmpin_recipe *vmpin_process_recipes(struct task_struct *task, struct mm_struct *mm);

/* A reference, or NULL. */
const struct vmpin_ending *vmpin_process_get_ending(struct task_struct *task);
/* A reference to that part, which starts as @size zeroes and is made unless @size is 0. */
void *vmpin_process_get_part(struct task_struct *task, enum vmpin_process_part which, size_t size);
/* The current process ends with this wait status. */
void vmpin_process_set_ending(u32 status);
/* The anonymous bytes that it was forked with, if they were many and it has not called exec. */
u64 vmpin_process_inherited(struct task_struct *task);

/* Mirrors Yama's private record of PR_SET_PTRACER. @tracer is none for "nobody" and "any". */
void vmpin_process_set_ptracer(const struct vmpin_pid *tracer, bool any);
/* False if it is not known. */
bool vmpin_process_get_ptracer(struct task_struct *task, struct vmpin_pid *tracer, bool *any);

/* The current process has called exec. @secure says that this gave it privileges. */
void vmpin_process_forget_program(bool secure);
void vmpin_process_forked(struct task_struct *parent, struct task_struct *child);
/* The current mm is @task's, or was until an exec. */
void vmpin_process_read_program(struct task_struct *task, bool execute_only);
void vmpin_process_ended(struct task_struct *task);

/* When the module was loaded, in CLOCK_REALTIME nanoseconds. */
extern u64 vmpin_process_epoch;

void vmpin_process_init(void);
/* Once the probes are armed. */
void vmpin_process_begin_epoch(void);
void vmpin_process_uninit(void);

#endif
