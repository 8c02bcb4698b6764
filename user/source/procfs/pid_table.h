/* SPDX-License-Identifier: GPL-2.0 */
/* Every process in /proc, read once, for the facts about one process that depend on the others. */
#ifndef VMPIN_SOURCE_PROCFS_PID_TABLE_H
#define VMPIN_SOURCE_PROCFS_PID_TABLE_H

#include "source/parse/task.h"

struct pid_entry {
	pid_t pid;
	struct task_status status;
	struct maybe memlock;		/* read when first needed */
};

struct user_threads {
	uid_t uid;
	uint64_t threads;
};

struct pid_table {
	ARRAY(struct pid_entry) processes;	/* by pid */
	ARRAY(struct user_threads) users;
	bool complete;
};

void pid_table_read(struct pid_table *table);
void pid_table_free(struct pid_table *table);

/* Looks in /proc for what the table lacks, such as a thread. Errors as in procfs.h. */
int pid_table_status(const struct pid_table *table, pid_t pid, struct task_status *status);
/* Unknown if /proc hides any process. */
struct maybe pid_table_user_threads(const struct pid_table *table, uid_t uid);
/* The oldest of an unbroken line of ancestors whose soft RLIMIT_MEMLOCK is @limit, or itself. */
pid_t pid_table_memlock_origin(struct pid_table *table, const struct actor *actor, uint64_t limit);

#endif
