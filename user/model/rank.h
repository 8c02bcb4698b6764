/* SPDX-License-Identifier: GPL-2.0 */
/* Which rank of which job a process is, from what its launcher put in the environment. */
#ifndef VMPIN_MODEL_RANK_H
#define VMPIN_MODEL_RANK_H

#include "model/process.h"

/* Text that is not known is NULL. */
struct rank {
	const struct actor *actor;
	struct maybe number, size;	/* the size is the number of ranks in its job */
	const char *launcher;
	const char *job;
	const char *scheduler_job;
	const char *step;		/* which launch, of those that have these ids */
	struct maybe slurm_step;	/* the step of Slurm that the process runs in */
	bool is_script;			/* Slurm calls a batch script rank 0 too */
	const char *node;		/* the scheduler's name for the node */
};

struct rank rank_of(const struct actor *actor);
/*
 * Tells an MPI rank from the scripts, launchers and children that have its variables too. A static
 * program is recognized only once its stacks are unwound.
 */
bool rank_uses_mpi(const struct actor *actor, const struct threads *threads);
bool ranks_share_launch(const struct rank *a, const struct rank *b);
/* Whether @job is the launcher's id or the scheduler's. */
bool rank_in_job(const struct rank *rank, const char *job);
/* Works like rank_in_job(), for an id in any form that a scheduler prints or takes. */
bool rank_answers_to(const struct rank *rank, const char *typed);

#endif
