/* SPDX-License-Identifier: GPL-2.0 */
/* Every process in /proc, read once, for the facts about one process that depend on the others. */
#ifndef VMPIN_SOURCE_PROCFS_ROSTER_H
#define VMPIN_SOURCE_PROCFS_ROSTER_H

#include "source/parse/task.h"

struct roster_entry {
	pid_t pid;
	struct task_status status;
	struct maybe memlock;		/* read when first needed */
};

struct roster_user {
	uid_t uid;
	uint64_t threads;
};

struct roster {
	ARRAY(struct roster_entry) processes;	/* by pid */
	ARRAY(struct roster_user) users;
	bool complete;
};

void roster_read(struct roster *roster);
void roster_free(struct roster *roster);

/* Looks in /proc for what the roster lacks, such as a thread. Errors as in procfs.h. */
int roster_status(const struct roster *roster, pid_t pid, struct task_status *status);
/* Unknown if /proc hides any process. */
struct maybe roster_user_threads(const struct roster *roster, uid_t uid);
/* The oldest of an unbroken line of ancestors whose soft RLIMIT_MEMLOCK is @limit, or itself. */
pid_t roster_memlock_origin(struct roster *roster, const struct actor *actor, uint64_t limit);

#endif
