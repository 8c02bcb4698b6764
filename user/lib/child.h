/* SPDX-License-Identifier: GPL-2.0 */
/* Runs work that can block for ever in a child process, and exchanges messages with the child. */
#ifndef VMPIN_LIB_CHILD_H
#define VMPIN_LIB_CHILD_H

#include <sys/types.h>
#include <unistd.h>

#include "lib/util.h"

/* The child keeps only this descriptor, so that a stuck child cannot hold vmpin's output open. */
#define PARENT_SOCKET	STDIN_FILENO
#define KEPT_DESCRIPTOR	STDOUT_FILENO

struct child {
	pid_t pid;
	int socket;
};

/* @run starts with all signals blocked. It must return when its socket closes, as vmpin may die. */
bool child_start(struct child *child, void (*run)(const void *context), const void *context);
/* The child also has @fd, as KEPT_DESCRIPTOR, unless @fd is negative. */
bool child_start_keeping(struct child *child, void (*run)(const void *context), const void *context, int fd);
/* Ends the child. A child that does not die is abandoned, and without waiting if it is @stuck. */
void child_stop(const struct child *child, bool stuck);

/* Both parent and child may send, from any thread. */
bool child_send(int socket, const void *message, size_t size);
/*
 * Receives a message into *@message, which is reallocated. Returns the message's size, -EPIPE, or
 * -ETIMEDOUT at @deadline, which is a monotonic time or 0 for none.
 */
ssize_t child_receive(int socket, uint64_t deadline, void **message);

#endif
