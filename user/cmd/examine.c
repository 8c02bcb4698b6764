// SPDX-License-Identifier: GPL-2.0
#include "cmd/examine.h"

#include "cmd/examine_waits.h"
#include "diagnose/diagnose.h"
#include "job/collect.h"
#include "lib/arena.h"
#include "source/enrich.h"

void examine_hangs(struct source *source, struct processes *processes, json_t *findings)
{
	enrich_for_hangs(source, processes);
	diagnose_hangs(&source->node, processes, findings);
	examine_waits(source, processes, findings);
}

static bool is_member(const struct process *process, bool all)
{
	/* Unwinding every daemon would make a check of the whole node slow. */
	return all || rank_of(&process->actor).number.known;
}

void examine_jobs(struct source *source, struct processes *processes, bool all, struct jobs *jobs,
		  struct watch_plan plan)
{
	static const struct event coming_kill;
	struct processes members = {};
	struct snapshots snapshots;
	struct process *next;

	array_for_each(process, processes)
		if (is_member(process, all))
			*arena_add(&members) = *process;
	enrich_threads(source, &members);
	if (plan.duration)
		progress_watch(source, &members, plan);
	next = members.items;
	array_for_each(process, processes)
		if (is_member(process, all))
			*process = *next++;
	array_for_each(process, &members)
		if (rank_uses_mpi(&process->actor, &process->threads))
			collect_rank(jobs, &process->actor);
	snapshots = snapshots_of_processes(&members, source->node.time);
	array_for_each(snapshot, &snapshots)
		snapshot->kill = plan.duration ? NULL : &coming_kill;
	collect_threads(jobs, &snapshots, source->node.host, job_look(source->node.time, true));
}
