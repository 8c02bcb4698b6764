// SPDX-License-Identifier: GPL-2.0
#include "cmd/examine.h"

#include "job/collect.h"
#include "lib/arena.h"
#include "source/enrich.h"
#include "source/progress.h"

void examine_jobs(struct source *source, struct processes *processes, bool all, struct jobs *jobs)
{
	struct processes members = {};
	struct snapshots snapshots;

	/* Unwinding every daemon would make a check of the whole node slow. */
	array_for_each(process, processes)
		if (all || rank_of(&process->actor).number.known)
			*arena_add(&members) = *process;
	enrich_threads(source, &members);
	if (source->node.module)
		progress_watch(source, &members);
	array_for_each(process, &members)
		if (rank_uses_mpi(&process->actor, &process->threads))
			collect_rank(jobs, &process->actor);
	snapshots = snapshots_of_processes(&members, source->node.time);
	collect_threads(jobs, &snapshots, source->node.host, job_look(source->node.time, true));
}
