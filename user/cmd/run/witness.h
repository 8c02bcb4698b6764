/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a signal that vmpin got has also reached the job, as a signal to the group does. */
#ifndef VMPIN_CMD_RUN_WITNESS_H
#define VMPIN_CMD_RUN_WITNESS_H

#include <stdint.h>
#include <sys/types.h>

struct signal_tally {
	uint32_t count;
	uint64_t last_time;		/* monotonic */
};

/* The module counts the job's signals. Without the module, a witness process counts its own. */
struct witness {
	pid_t pid;			/* 0 if the module is asked */
	volatile struct signal_tally *tallies;	/* by signal; shared with the witness process */
};

/* All signals must be blocked. @command lies in this program's own arguments. */
void witness_start(struct witness *witness, char *const *command);
void witness_stop(const struct witness *witness);
/* Returns how often other processes are known to have sent signal @number to @job. */
struct signal_tally witness_tally(const struct witness *witness, pid_t job, int number);

#endif
