/* SPDX-License-Identifier: GPL-2.0 */
/* Running programs/stall. */
#ifndef SELFTESTS_STALL_H
#define SELFTESTS_STALL_H

#include "lib/command.h"

struct stall {
	struct command *parent;
	pid_t pid;		/* the child, once it has been awaited */
};

struct stall stall_start(const char *how);
void stall_await_fork(struct stall *stall);
/* Until all the child's threads sleep, and stay so. */
void stall_await_sleep(struct stall *stall);
/* Signals the child, and waits for the parent's end. */
void stall_kill(const struct stall *stall, int signal);

#endif
