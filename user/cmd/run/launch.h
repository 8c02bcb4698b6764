/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a command as if vmpin were not there: the same descriptors, signals and exit status. */
#ifndef VMPIN_CMD_RUN_LAUNCH_H
#define VMPIN_CMD_RUN_LAUNCH_H

#include <signal.h>

#include "cmd/run/witness.h"
#include "source/source.h"

/* No wait status has this value. */
#define LAUNCH_LAST_CHANCE (-1)

struct launch {
	pid_t pid;
	uint64_t tag;			/* all of the job's processes carry this tag */
	int listen_error;		/* why the module gave no tag */
	uint64_t started;
	sigset_t forwarded;
	struct witness witness;
};

/* Fails if the command cannot be run. Afterwards only launch_wait() takes signals. */
void launch_start(struct launch *job, char *const *command, struct source *source);
/*
 * Forwards signals until the job ends, and returns the job's wait status. Without the module, it sends
 * LAUNCH_LAST_CHANCE to @observer before it forwards SIGTERM, and gives it a few seconds to reply.
 */
int launch_wait(const struct launch *job, int observer);
/* Signals the job's processes among @members, and continues any that are stopped. */
void launch_signal(const struct launch *job, const struct pids *members, int number);
/*
 * Waits for one of vmpin's helpers. After a grace period, a signal that asks vmpin to end kills the
 * helper instead.
 */
void launch_wait_for_helper(const struct launch *job, pid_t helper);
_Noreturn void launch_exit_like(int status);

#endif
