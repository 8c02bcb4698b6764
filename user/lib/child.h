/* SPDX-License-Identifier: GPL-2.0 */
/* A child process for work that can block for ever, and the messages to and from it. */
#ifndef VMPIN_LIB_CHILD_H
#define VMPIN_LIB_CHILD_H

#include <sys/types.h>
#include <unistd.h>

#include "lib/util.h"

/* The child's end, and its only descriptor: a stuck child must not hold vmpin's output open. */
#define PARENT_SOCKET	STDIN_FILENO

struct child {
	pid_t pid;
	int socket;
};

/* @run has all signals blocked. It must return once its socket closes: vmpin may be killed. */
bool child_start(struct child *child, void (*run)(const void *context), const void *context);
/* Ends it. One that cannot die is abandoned, at once if it is known to be @stuck. */
void child_stop(const struct child *child, bool stuck);

/* For either side. Any thread may send. */
bool child_send(int socket, const void *message, size_t size);
/*
 * Reallocates *@message. Returns its size, -ETIMEDOUT at @deadline (monotonic; 0 for none), or
 * -EPIPE.
 */
ssize_t child_receive(int socket, uint64_t deadline, void **message);

#endif
