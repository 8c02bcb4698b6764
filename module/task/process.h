/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_TASK_PROCESS_H
#define _VMPIN_TASK_PROCESS_H

#include <linux/sched/signal.h>

#include "task/identity.h"
#include "uapi/vmpin.h"
#include "uapi/vmpin_chain.h"

/* A lineage is what a process hands down to its children. It holds a reference to @env. */
struct vmpin_lineage {
	const char *env;
	struct vmpin_pid launcher;
	u64 launcher_start_time;
	u64 tags[VMPIN_MAX_TAGS];	/* innermost first; 0 where unused */
	bool in_job;			/* the process or an ancestor had a launcher's variables */
	bool execute_only;		/* the process's user may not read its program */
};

/* How a program ended. The program's events share one ending, which stays empty after an exec. */
struct vmpin_ending {
	u64 time;			/* 0 while the process lives; set last */
	u32 status;			/* as wait() gives it */
	struct vmpin_identity identity;
};

/* task/signal_note.c keeps these parts with a process. */
enum vmpin_process_part { VMPIN_PROCESS_NOTES, VMPIN_PROCESS_SIGNALS, VMPIN_PROCESS_PARTS };

static inline bool vmpin_lineage_has_tag(const struct vmpin_lineage *lineage, u64 tag)
{
	int i;

	for (i = 0; tag && i < VMPIN_MAX_TAGS; i++)
		if (lineage->tags[i] == tag)
			return true;
	return false;
}

/* Call under RCU. Return NULL once the task has been reaped. */
static inline struct task_struct *vmpin_process_parent(const struct task_struct *task)
{
	return pid_alive(task) ? rcu_dereference(task->real_parent) : NULL;
}

void vmpin_process_get_lineage(struct task_struct *task, struct vmpin_lineage *lineage);
void vmpin_process_put_lineage(const struct vmpin_lineage *lineage);
bool vmpin_process_is_tagged(struct task_struct *task);
/* Tell whether the process is tagged, is a rank, or descends from a rank. */
bool vmpin_process_is_in_job(struct task_struct *task);
/* Tag the current process. @recipes is an interned object that replaces the process's, or NULL. */
int vmpin_process_add_tag(u64 tag, const struct vmpin_recipe *recipes);
/* Call under RCU. Return NULL if the process has no recipes, or is not dumpable. */
const struct vmpin_recipe *vmpin_process_recipes(struct task_struct *task, struct mm_struct *mm);

/* Return a reference to the process's ending, or NULL. */
const struct vmpin_ending *vmpin_process_get_ending(struct task_struct *task);
/* Return a reference to the part, or NULL. If @size is not 0, a missing part is made, zeroed. */
void *vmpin_process_get_part(struct task_struct *task, enum vmpin_process_part which, size_t size);
/* Record that the current process ends with this wait status. */
void vmpin_process_set_ending(u32 status);
/* Return the anonymous bytes inherited from a large parent, or 0 after an exec. */
u64 vmpin_process_inherited(struct task_struct *task);

/* Mirror Yama's private record of PR_SET_PTRACER. @tracer is all zeroes for "nobody" and "any". */
void vmpin_process_set_ptracer(const struct vmpin_pid *tracer, bool any);
/* Return false if the process's PR_SET_PTRACER setting is unknown. */
bool vmpin_process_get_ptracer(struct task_struct *task, struct vmpin_pid *tracer, bool *any);

/* Call when the current process has called exec. @secure says that the exec raised privileges. */
void vmpin_process_forget_program(bool secure);
void vmpin_process_forked(struct task_struct *parent, struct task_struct *child);
/* Read @task's environment from the current mm, which is the task's or was so until an exec. */
void vmpin_process_read_program(struct task_struct *task, bool execute_only);
void vmpin_process_ended(struct task_struct *task);

/* The time at which the module was loaded, in CLOCK_REALTIME nanoseconds. */
extern u64 vmpin_process_epoch;

void vmpin_process_init(void);
/* Call once the probes are attached. */
void vmpin_process_begin_epoch(void);
void vmpin_process_uninit(void);

#endif
