// SPDX-License-Identifier: GPL-2.0
#include "model/rank.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct launcher {
	const char *name;
	const char *rank_variable;
	const char *job_variable;	/* NULL if it has none */
	bool needs_job;			/* its rank variable is too common to go by alone */
	bool scheduler;			/* other launchers run inside its jobs */
};

/* Innermost first. */
static const struct launcher launchers[] = {
	{ "torchrun", "RANK", "TORCHELASTIC_RUN_ID", true, false },
	{ "Open MPI", "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", false, false },
	{ "MVAPICH2", "MV2_COMM_WORLD_RANK", "MPIRUN_ID", false, false },
	{ "PMIx", "PMIX_RANK", "PMIX_NAMESPACE", false, false },
	{ "PMI", "PMI_RANK", NULL, false, false },
	{ "PMI", "PMI_ID", NULL, false, false },
	{ "Cray PALS", "PALS_RANKID", "PALS_APID", false, true },
	{ "Flux", "FLUX_TASK_RANK", "FLUX_JOB_ID", false, true },
	{ "Slurm", "SLURM_PROCID", "SLURM_JOB_ID", false, true },
	{}
};

static const char *setting(const struct actor *actor, const char *name)
{
	const char *value = name ? actor_getenv(actor, name) : NULL;

	return value && *value ? value : NULL;
}

static struct maybe parse_rank(const char *text)
{
	unsigned long number;
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return (struct maybe){};
	number = strtoul(text, &end, 10);
	return *end || number > INT_MAX ? (struct maybe){} : known(number);
}

struct rank rank_of(const struct actor *actor)
{
	struct rank rank = { .node = setting(actor, "SLURMD_NODENAME") };

	for (const struct launcher *launcher = launchers; launcher->name; launcher++) {
		const char *job = setting(actor, launcher->job_variable);

		if (launcher->scheduler && job)
			rank.scheduler_job = job;
		if (rank.number.known || (launcher->needs_job && !job))
			continue;
		rank.number = parse_rank(setting(actor, launcher->rank_variable));
		if (rank.number.known) {
			rank.launcher = launcher->name;
			rank.job = job;
		}
	}
	/* The launcher's pid is the last resort: it differs from node to node. */
	if (!rank.job)
		rank.job = rank.scheduler_job;
	if (!rank.job && rank.number.known && actor->launcher)
		rank.job = scratch("%d", actor->launcher);
	return rank;
}

bool rank_in_job(const struct rank *rank, const char *job)
{
	return (rank->job && !strcmp(rank->job, job)) ||
	       (rank->scheduler_job && !strcmp(rank->scheduler_job, job));
}
