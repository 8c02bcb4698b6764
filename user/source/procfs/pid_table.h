/* SPDX-License-Identifier: GPL-2.0 */
/* Caches every process in /proc, for the facts about one process that depend on the others. */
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
	ARRAY(struct pid_entry) processes;	/* sorted by pid */
	ARRAY(struct user_threads) users;
	bool complete;
};

void pid_table_read(struct pid_table *table);
void pid_table_free(struct pid_table *table);

/* Falls back to /proc for a pid that the table lacks, such as a thread. procfs.h lists errors. */
int pid_table_status(const struct pid_table *table, pid_t pid, struct task_status *status);
/* Returns unknown if /proc hides any process. */
struct maybe pid_table_user_threads(const struct pid_table *table, uid_t uid);
/* Returns the oldest ancestor that the soft RLIMIT_MEMLOCK @limit came from, or the actor's pid. */
pid_t pid_table_memlock_origin(struct pid_table *table, const struct actor *actor, uint64_t limit);

#endif
