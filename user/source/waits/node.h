/* SPDX-License-Identifier: GPL-2.0 */
/* The node's processes and their descriptors, read once and only when a wait needs them. */
#ifndef VMPIN_SOURCE_WAITS_NODE_H
#define VMPIN_SOURCE_WAITS_NODE_H

#include "lib/group.h"
#include "model/process.h"

struct node_process {
	pid_t pid, ppid;
	const char *comm;
	bool forked, dead;
	bool hidden;			/* its descriptors are not the reader's to see */
	ARRAY(struct node_process *) children;
};

struct descriptor {
	const struct node_process *process;
	int fd;
};

struct descriptors {
	struct descriptor *items;
	size_t count, capacity;
};

/* All zeroes is one of which nothing has been read. It lives in the arena, but needs closing. */
struct node_view {
	ARRAY(struct node_process) processes;	/* by pid */
	struct groups by_link;
	bool has_descriptors;
};

/* Returns NULL if there is no such process. */
const struct node_process *node_view_process(struct node_view *view, pid_t pid);
/* Returns the descriptors whose link in /proc has this text. */
const struct descriptors *node_view_holders(struct node_view *view, const char *link);
/* Whether a descendant of the process is hidden, and so may have inherited any of its descriptors. */
bool node_view_has_hidden_heir(struct node_view *view, const struct node_process *process);
void node_view_close(struct node_view *view);

#endif
