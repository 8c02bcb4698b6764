/* SPDX-License-Identifier: GPL-2.0 */
/* What a sleeping thread waits on outside its own memory, and which processes can end that wait. */
#ifndef VMPIN_MODEL_TARGET_H
#define VMPIN_MODEL_TARGET_H

#include <sys/types.h>

#include "lib/util.h"

enum target_kind {
	TARGET_PIPE = 1,		/* or a FIFO, or a Unix socket */
	TARGET_POLL,			/* several of those */
	TARGET_CHILD,
	TARGET_FILE_LOCK,
	TARGET_SHARED_MUTEX,
	TARGET_SHARED_FUTEX,		/* a semaphore or a condition */
	TARGET_FILE_SYSTEM,
};

/* A process that can end the wait. */
struct holder_of_target {
	pid_t pid;
	int fd;				/* through which it holds the object; negative if none */
	const char *comm;
};

struct target {
	pid_t tid;			/* the thread that waits */
	uint64_t asleep;		/* how long it had, when this was read */
	enum target_kind kind;
	const char *name;		/* "room in a pipe", "the lock on /tmp/db" */
	bool writes;			/* it waits to write to a pipe or socket */
	bool is_open;			/* somebody who was not seen may end the wait too */
	bool lacks_peer;		/* the kernel would not tell the other end of a Unix socket */
	ARRAY(struct holder_of_target) holders;

	pid_t owner;			/* of a mutex: a thread. It has died if there is no holder */
	const char *file, *mount, *mount_type;
};

struct targets {
	struct target *items;
	size_t count, capacity;
};

/* Adds a process that can end the wait, unless it was the last one added. @fd may be negative. */
void target_add_holder(struct target *target, pid_t pid, int fd, const char *comm);
/* Returns "room in @noun" or "data from @noun", as a scratch string. */
const char *target_pipe_name(const char *noun, bool writes);

#endif
