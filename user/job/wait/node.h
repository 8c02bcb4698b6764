/* SPDX-License-Identifier: GPL-2.0 */
/* The waits of several processes of a node, as one graph. */
#ifndef VMPIN_JOB_WAIT_NODE_H
#define VMPIN_JOB_WAIT_NODE_H

#include "job/wait/wait.h"

struct node_waits {
	struct waits *items;		/* at the index of each snapshot */
	size_t count, capacity;
};

/* Returns the waits in the arena, searched. */
struct node_waits node_waits_of(const struct snapshots *processes);

#endif
