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
	const char *node;		/* the scheduler's name for it */
};

struct rank rank_of(const struct actor *actor);
/* Scripts, launchers and children have a rank's variables too. A static program needs its stacks. */
bool rank_uses_mpi(const struct actor *actor, const struct threads *threads);
/* Whether @job is the launcher's id or the scheduler's. */
bool rank_in_job(const struct rank *rank, const char *job);
/* The same for an id in any of the forms that a scheduler prints or takes. */
bool rank_answers_to(const struct rank *rank, const char *typed);

#endif
