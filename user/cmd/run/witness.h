/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a signal that vmpin got has reached the job too, as one for a whole group does. */
#ifndef VMPIN_CMD_RUN_WITNESS_H
#define VMPIN_CMD_RUN_WITNESS_H

#include <stdint.h>
#include <sys/types.h>

struct signal_tally {
	uint32_t count;
	uint64_t last_time;		/* monotonic */
};

/* The module knows. Without it, a process that stands beside the job notes the signals it gets. */
struct witness {
	pid_t pid;			/* 0 if the module is asked */
	volatile struct signal_tally *tallies;	/* by signal, and shared with that process */
};

/* All signals must be blocked. @command lies in this program's own arguments. */
void witness_start(struct witness *witness, char *const *command);
void witness_stop(const struct witness *witness);
/* How often others have sent that signal to @job, as far as is known. */
struct signal_tally witness_tally(const struct witness *witness, pid_t job, int number);

#endif
