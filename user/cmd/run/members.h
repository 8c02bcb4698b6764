/* SPDX-License-Identifier: GPL-2.0 */
/* The processes of the job that "run" started. */
#ifndef VMPIN_CMD_RUN_MEMBERS_H
#define VMPIN_CMD_RUN_MEMBERS_H

#include "model/process.h"

/* All zeroes is an empty list. It is on the heap, so it outlives the arena. */
struct members {
	struct pids pids;
	struct pids seen;		/* all the node's processes at that time, in order */
	uint64_t last_pid;		/* the node's, when the list was made */
};

/* Lists @root and its descendants anew, unless the node has started no process since last time. */
const struct pids *members_list(struct members *members, pid_t root);

#endif
