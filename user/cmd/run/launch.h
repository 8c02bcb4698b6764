/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a command as if vmpin were not there: the same descriptors, signals and exit status. */
#ifndef VMPIN_CMD_RUN_LAUNCH_H
#define VMPIN_CMD_RUN_LAUNCH_H

#include <signal.h>

#include "cmd/run/witness.h"
#include "source/source.h"

struct launch {
	pid_t pid;
	uint64_t tag;			/* which all of its descendants carry */
	int listen_error;		/* why they do not, if the module is there */
	uint64_t started;
	sigset_t forwarded;
	struct witness witness;
};

/* Fails if the command cannot be run. From here on, signals are only taken by launch_wait(). */
void launch_start(struct launch *job, char *const *command, struct source *source);
/* Forwards signals until it ends, and returns its wait status. */
int launch_wait(const struct launch *job);
/* Sends a signal to the job's processes among @members. A stopped one is continued, to get it. */
void launch_signal(const struct launch *job, const struct pids *members, int number);
/* Waits for one of vmpin's own processes. A signal that asks vmpin to end ends that instead. */
void launch_wait_for_helper(const struct launch *job, pid_t helper);
_Noreturn void launch_exit_like(int status);

#endif
