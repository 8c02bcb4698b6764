// SPDX-License-Identifier: GPL-2.0
#include "job/snapshot.h"

#include "lib/arena.h"

struct snapshots snapshots_of_processes(const struct processes *processes, uint64_t time)
{
	struct snapshots snapshots = {};

	array_for_each(process, processes)
		*arena_add(&snapshots) = (struct snapshot){
			&process->actor, &process->threads, NULL, time, &process->targets
		};
	return snapshots;
}

struct snapshots snapshots_of_wanted_kills(const struct events *events)
{
	struct snapshots snapshots = {};

	array_for_each(event, events)
		if (event->wanted && event->kind == VMPIN_EVENT_KIND_KILL)
			*arena_add(&snapshots) = snapshot_of_kill(event);
	return snapshots;
}
