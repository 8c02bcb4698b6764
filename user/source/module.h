/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that the module answers. Errors are negative errnos, as for source/procfs.h. */
#ifndef VMPIN_SOURCE_MODULE_H
#define VMPIN_SOURCE_MODULE_H

#include "source/module/netlink.h"

/* What to read of a process, beyond its actor and its counters. */
enum process_parts {
	PART_TOTALS		= 1 << 0,
	PART_MAPS		= 1 << 1,
	PART_NOTABLE_MAPS	= 1 << 2,	/* the source may omit the other mappings */
	PART_IMAGE		= 1 << 3,	/* needs PART_MAPS or PART_NOTABLE_MAPS */
	PART_SCAN		= 1 << 4,
	PART_PINS		= 1 << 5,
	PART_MARKS		= 1 << 6,
	PART_HOLES		= 1 << 7,
	PART_THREADS		= 1 << 8,
	PART_HISTORY		= 1 << 9,
};

#define PARTS_FOR_CHECK (PART_TOTALS | PART_NOTABLE_MAPS | PART_IMAGE | PART_PINS | PART_MARKS | \
			 PART_HOLES | PART_THREADS | PART_HISTORY)

/* A zeroed filter selects everything but exits and kills. */
struct event_filter {
	uint64_t tag, since, after_stamp;
	pid_t pid;
	bool exits, kills;
};

int module_read_status(struct netlink *link, struct module_status *status);

/* If the mmap lock is taken at the start, sets process->lock at once, and reads no parts. */
int module_read_process(struct netlink *link, bool sees_all, struct process *process,
			unsigned int parts);
/* Reads what needs no mmap lock: the pins, and the threads without their stacks. */
int module_read_unlocked(struct netlink *link, bool sees_all, struct process *process,
			 unsigned int parts);
/* Reads the threads again, with the interpreter's frames. The reader must be able to attach. */
int module_read_interp_frames(struct netlink *link, bool sees_all, struct process *process,
		       const struct vmpin_recipe *recipe);
/* See source_poll_breakpoint(). */
struct maybe module_watch_return(struct netlink *link, bool sees_all, pid_t tid, uint64_t address);

int module_read_access(struct netlink *link, bool sees_all, pid_t tracer, pid_t target,
		       struct access *access);
int module_read_events(struct netlink *link, const struct event_filter *filter,
		       struct events *events);
int module_read_orphans(struct netlink *link, struct orphans *orphans);

/* Arms the listening probes, and has the module say when there are new events. */
int module_listen(struct netlink *link);
/*
 * Arms the listening probes, and tags this process's future descendants. Without @recipes, the tag
 * is for a trial: see VMPIN_A_TRIAL.
 */
int module_take_tag(struct netlink *link, struct blob recipes, uint64_t *tag);

#endif
