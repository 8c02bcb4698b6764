/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a process or thread from the files of /proc/TID that do not take its mmap lock. */
#ifndef VMPIN_SOURCE_PROCFS_TASK_H
#define VMPIN_SOURCE_PROCFS_TASK_H

#include "source/parse/task.h"

/* The inode number of the initial user namespace is fixed. */
#define INITIAL_USER_NS	0xEFFFFFFDU

/* Converts the errno of a failed read to one of the errors that procfs.h lists. */
int task_error(int number);

int task_read_status(pid_t tid, struct task_status *status);

/*
 * Given the @status of @tid, finds a thread of the process that still has the address space, since
 * the main thread may have exited. Returns that thread and updates @status, or returns an error.
 */
pid_t task_find_live(pid_t tid, struct task_status *status);
/* Finds a live thread of @pid whose maps may be opened. Returns -ETIMEDOUT for a stuck exec. */
pid_t task_find_visible(pid_t pid, struct task_status *status);

/* Returns the inode of the user namespace, or 0 if it is unknown. Blocks during an exec. */
uint64_t task_user_ns(pid_t tid);

static inline bool has_capability(const struct creds *creds, unsigned int capability)
{
	return creds->effective >> capability & 1;
}

#endif
