/* SPDX-License-Identifier: GPL-2.0 */
/* Which rank of which job a process is, from what its launcher put in the environment. */
#ifndef VMPIN_MODEL_RANK_H
#define VMPIN_MODEL_RANK_H

#include "model/process.h"

/* Text that is not known is NULL. */
struct rank {
	struct maybe number;
	const char *launcher;
	const char *job;
	const char *scheduler_job;
	const char *node;		/* the scheduler's name for it */
};

struct rank rank_of(const struct actor *actor);
/* Whether @job is the launcher's id or the scheduler's. */
bool rank_in_job(const struct rank *rank, const char *job);

#endif
