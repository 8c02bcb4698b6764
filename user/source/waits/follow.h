/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. Each follows some kinds of wait. */
#ifndef VMPIN_SOURCE_WAITS_FOLLOW_H
#define VMPIN_SOURCE_WAITS_FOLLOW_H

#include "source/waits/node.h"

struct following {
	struct node_view *view;
	const struct process *process;
	const struct sample *thread;
	const char *call;		/* the system call's name */
	uint64_t arguments[6];
	struct blob memory;		/* the bytes that the kind asked for; empty if they were not read */
	bool is_inherited;		/* those bytes are in memory that only a fork can share */
	struct target target;
};

/* A row of the table in waits.c. */
struct follower {
	const char *const *calls;
	/* Returns how many bytes of the process's memory it needs, and sets their address. May be NULL. */
	size_t (*needs)(const struct following *wait, uint64_t *address);
	/* Fills in the target, and returns whether the wait is of this kind. */
	bool (*follow)(struct following *wait);
};

extern const struct follower follow_pipe, follow_poll, follow_select, follow_epoll, follow_child,
	follow_file_lock, follow_shared_futex, follow_file_system;

/* Returns the link of one of the waiter's descriptors in the arena, or NULL. */
const char *following_link(const struct following *wait, int fd);
/* Reads the memory that the waits need. This is in memory.c. */
void following_read_memory(struct following *waits, const struct follower *const *followers, size_t count);

#endif
