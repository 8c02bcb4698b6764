/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_PID_H
#define _VMPIN_BASE_PID_H

#include <linux/pid.h>

/* The outermost namespaces, and the task's own in the last place if it is deeper. */
#define VMPIN_NS_LEVELS 4

/* A task's id, as numbers. A struct pid would keep its namespaces alive. All zeroes is none. */
struct vmpin_pid {
	u64 born;			/* the task's start_time */
	struct {
		u32 ns;
		pid_t nr;
	} numbers[VMPIN_NS_LEVELS];
};

/* Under RCU. @type is PIDTYPE_PID or PIDTYPE_TGID. @task may be NULL, or dead. */
struct vmpin_pid vmpin_pid_of(struct task_struct *task, enum pid_type type);
/* Under RCU: whether @pid is the process of @task. */
bool vmpin_pid_is(const struct vmpin_pid *pid, const struct task_struct *task);

/* When the namespace's first process started. */
u64 vmpin_pid_ns_born(struct pid_namespace *ns);
/* 0 if it was outside that namespace. */
pid_t vmpin_pid_in(const struct vmpin_pid *pid, const struct pid_namespace *ns, u64 ns_born);

/* A reference to the first pid in @ns, from *@nr on, that has a task of that @type; or NULL. */
struct pid *vmpin_pid_next(struct pid_namespace *ns, pid_t *nr, enum pid_type type);

#endif
