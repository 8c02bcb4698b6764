/* SPDX-License-Identifier: GPL-2.0 */
/* Watches every job on the node for a hang. */
#ifndef VMPIN_CMD_NODE_WATCH_H
#define VMPIN_CMD_NODE_WATCH_H

#include "cmd/command.h"
#include "cmd/hang_watch.h"

/* All zeroes is one that knows no job yet. */
struct node_watch {
	ARRAY(struct watched_job *) jobs;
	uint64_t last_pid;		/* the node's, when the jobs were listed */
};

/* Glances at each selected job, and appends each hang that is proven and was not appended before. */
void node_watch_step(struct node_watch *watch, struct source *source, const struct options *options,
		     json_t *findings);
void node_watch_close(struct node_watch *watch);

#endif
