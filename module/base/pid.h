/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_BASE_PID_H
#define _VMPIN_BASE_PID_H

#include <linux/pid.h>

/* Ids are kept for the outermost namespaces. The last slot has a deeper task's own namespace. */
#define VMPIN_NS_LEVELS 4

/* A task's id as numbers, because a struct pid keeps namespaces alive. Zeroes mean no task. */
struct vmpin_pid {
	u64 born;			/* the task's start_time */
	struct {
		u32 ns;
		pid_t nr;
	} numbers[VMPIN_NS_LEVELS];
};

/* Call under RCU. @type is PIDTYPE_PID or PIDTYPE_TGID. @task may be NULL, or dead. */
struct vmpin_pid vmpin_pid_of(struct task_struct *task, enum pid_type type);
/* Call under RCU. Tell whether @pid names the process of @task. */
bool vmpin_pid_is(const struct vmpin_pid *pid, const struct task_struct *task);

/* Return the start time of the namespace's first process. */
u64 vmpin_pid_ns_born(struct pid_namespace *ns);
/* Return the number that @pid has in @ns, or 0 if the task was outside @ns. */
pid_t vmpin_pid_in(const struct vmpin_pid *pid, const struct pid_namespace *ns, u64 ns_born);

/* Return a reference to the first pid in @ns, from *@nr on, that has a task of @type; or NULL. */
struct pid *vmpin_pid_next(struct pid_namespace *ns, pid_t *nr, enum pid_type type);

#endif
