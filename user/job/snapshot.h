/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of a process at one moment. The rules treat a live process and a killed one alike. */
#ifndef VMPIN_JOB_SNAPSHOT_H
#define VMPIN_JOB_SNAPSHOT_H

#include "model/event.h"

struct snapshot {
	const struct actor *actor;
	const struct threads *threads;
	const struct event *kill;	/* NULL for a live process */
	uint64_t time;
	const struct targets *targets;	/* NULL if its waits were not followed */
};

struct snapshots {
	struct snapshot *items;
	size_t count, capacity;
};

static inline struct snapshot snapshot_of_kill(const struct event *kill)
{
	return (struct snapshot){ &kill->actor, &kill->threads, kill, .time = kill->first_time };
}

/* Both lists are in the arena. */
struct snapshots snapshots_of_processes(const struct processes *processes, uint64_t time);
struct snapshots snapshots_of_wanted_kills(const struct events *events);

#endif
