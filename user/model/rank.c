// SPDX-License-Identifier: GPL-2.0
#include "model/rank.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define DIGITS "0123456789"
/* procfs gives a start time in these units. */
#define TICK_NS (10 * NSEC_PER_MSEC)

/* A variable's name is NULL if the launcher sets no such variable. */
struct launcher {
	const char *name;
	const char *rank_variable, *size_variable, *job_variable;
	bool needs_job;			/* the rank variable is too common to trust alone */
	bool scheduler;			/* other launchers run inside its jobs */
};

/* Inner launchers come first. Slurm can imitate the variables of PBS and LSF, so Slurm is last. */
static const struct launcher launchers[] = {
	{ "torchrun", "RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", true, false },
	/* DeepSpeed and Kubeflow start PyTorch's workers themselves. */
	{ "torch.distributed", "RANK", "WORLD_SIZE", "MASTER_PORT", true, false },
	{ "Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", false, false },
	{ "MVAPICH2", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID", false, false },
	{ "PMIx", "PMIX_RANK", NULL, "PMIX_NAMESPACE", false, false },
	{ "PMI", "PMI_RANK", "PMI_SIZE", NULL, false, false },
	{ "PMI", "PMI_ID", "PMI_SIZE", NULL, false, false },
	{ "Cray PALS", "PALS_RANKID", "PMI_SIZE", "PALS_APID", false, true },
	{ "Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", false, true },
	{ "PBS", NULL, NULL, "PBS_JOBID", false, true },
	{ "LSF", NULL, NULL, "LSB_JOBID", false, true },
	{ "Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", false, true },
	{}
};

static const char *setting(const struct actor *actor, const char *name)
{
	const char *value = name ? actor_getenv(actor, name) : NULL;

	return value && *value ? value : NULL;
}

static struct maybe parse_number(const char *text)
{
	unsigned long number;
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return (struct maybe){};
	number = strtoul(text, &end, 10);
	return *end || number > INT_MAX ? (struct maybe){} : known(number);
}

static const char *job_of(const struct actor *actor, const struct launcher *launcher)
{
	const char *job = setting(actor, launcher->job_variable), *index;

	if (!job)
		return NULL;
	/* Every run of torchrun has the id "none", unless the user gives one. */
	if (!strcmp(launcher->name, "torchrun") && !strcmp(job, "none"))
		return NULL;
	if (!strcmp(launcher->name, "torch.distributed"))
		return scratch("%s:%s", setting(actor, "MASTER_ADDR") ?: "", job);
	/* The jobs of an LSF array share an id. Outside an array, the index is 0. */
	index = strcmp(launcher->name, "LSF") ? NULL : setting(actor, "LSB_JOBINDEX");
	return parse_number(index).value ? scratch("%s[%s]", job, index) : job;
}

static struct maybe size_of(const struct actor *actor, const struct launcher *launcher,
			    const char *job)
{
	static const char of_srun[] = "slurm.pmix.";
	const char *variable = launcher->size_variable;

	/* PMIx has no size variable, but the namespace shows when the ranks are Slurm's. */
	if (!variable && starts_with(job, of_srun))
		variable = "SLURM_STEP_NUM_TASKS";
	return parse_number(setting(actor, variable));
}

static bool is_of_mpi(const struct launcher *launcher)
{
	return !launcher->needs_job && !launcher->scheduler;
}

/* A pod of Kubeflow has a RANK, and may start an MPI job of more ranks. DeepSpeed does the reverse. */
static bool is_inside(const struct rank *rank, const struct actor *actor, const struct launcher *launcher)
{
	return same_text(rank->launcher, "torch.distributed") && is_of_mpi(launcher) &&
	       size_of(actor, launcher, NULL).value > rank->size.value;
}

/* Ray gives a worker its rank later, in memory. The variables that it has at its exec are the raylet's. */
static bool may_give_rank(const struct actor *actor, const struct launcher *launcher)
{
	return launcher->needs_job ? !!setting(actor, launcher->job_variable) : !setting(actor, "RAY_RAYLET_PID");
}

static const char *short_hash(const char *text)
{
	return scratch("%08lx", crc32(0, (const Bytef *)text, strlen(text)));
}

/* The result must be the same on each of the launch's nodes, so only one on one node goes by its launcher. */
static const char *launch_of(const struct rank *rank)
{
	const struct actor *actor = rank->actor;
	bool is_open_mpi = same_text(rank->launcher, "Open MPI");
	struct maybe local = parse_number(setting(actor, is_open_mpi ? "OMPI_COMM_WORLD_LOCAL_SIZE" : "MPI_LOCALNRANKS"));

	if (local.known && local.value == rank->size.value && actor->launcher_start_time &&
	    (is_open_mpi || same_text(rank->launcher, "PMI")))
		return short_hash(scratch("%d %" PRIu64, actor->launcher, (uint64_t)(actor->launcher_start_time / TICK_NS)));
	if (is_open_mpi && setting(actor, "OMPI_MCA_orte_hnp_uri"))
		return short_hash(setting(actor, "OMPI_MCA_orte_hnp_uri"));
	/* These launchers may take a step for each node, or none. */
	if (is_open_mpi || starts_with(rank->launcher, "torch"))
		return rank->job && rank->scheduler_job ? short_hash(rank->job) : NULL;
	return rank->slurm_step.known ? scratch("%" PRIu64, rank->slurm_step.value) : NULL;
}

/* A job that Slurm has requeued keeps its id, and counts its steps from 0 again. */
static const char *step_of(const struct rank *rank)
{
	const char *launch = rank->number.known ? launch_of(rank) : NULL;
	uint64_t restarts = parse_number(setting(rank->actor, "SLURM_RESTART_COUNT")).value;

	return restarts ? scratch("%s%srestart %" PRIu64, launch ?: "", launch ? ", " : "", restarts) : launch;
}

struct rank rank_of(const struct actor *actor)
{
	struct rank rank = {
		/* Hydra gives every rank the variables of mpiexec, and with them the name of mpiexec's node. */
		.node = setting(actor, "MPI_LOCALNRANKS") ? NULL : setting(actor, "SLURMD_NODENAME"), .actor = actor,
		.slurm_step = parse_number(setting(actor, "SLURM_STEP_ID")),
	};

	for (const struct launcher *launcher = launchers; actor->env.size && launcher->name; launcher++) {
		const char *job = job_of(actor, launcher);
		struct maybe number = parse_number(setting(actor, launcher->rank_variable));

		if (launcher->scheduler && job)
			rank.scheduler_job = job;
		if (!number.known || !may_give_rank(actor, launcher) ||
		    (rank.number.known && !is_inside(&rank, actor, launcher)))
			continue;
		rank.number = number;
		rank.launcher = launcher->name;
		rank.job = job;
		rank.size = size_of(actor, launcher, job);
	}
	rank.step = step_of(&rank);
	rank.is_script = same_text(rank.launcher, "Slurm") && !rank.slurm_step.known &&
			 setting(actor, "SLURM_JOB_NUM_NODES");
	/* The launcher's pid is the last resort, because the pid differs from node to node. */
	if (!rank.job)
		rank.job = rank.scheduler_job;
	if (!rank.job && rank.number.known && actor->launcher)
		rank.job = scratch("%d", actor->launcher);
	return rank;
}

bool rank_uses_mpi(const struct actor *actor, const struct threads *threads)
{
	const struct sample *own = threads_main(threads, actor->pid);

	return own && own->site && !actor->forked && rank_of(actor).number.known &&
	       (image_has_mpi(own->site->image) || stack_mpi_call(&own->site->stack));
}

static bool same(const char *id, const char *typed)
{
	return id && !strcmp(id, typed);
}

bool ranks_share_launch(const struct rank *a, const struct rank *b)
{
	return a->job && rank_in_job(b, a->job) && same_text(a->step, b->step) && a->actor->uid == b->actor->uid;
}

bool rank_in_job(const struct rank *rank, const char *job)
{
	return same(rank->job, job) || same(rank->scheduler_job, job);
}

/* Matches a PBS or LSF id, "1234[5].server.site", typed without its index or the server's end. */
static bool abbreviates(const char *typed, const char *id)
{
	size_t number = strspn(id, DIGITS), index, typed_index;

	if (!number || strspn(typed, DIGITS) != number || strncmp(typed, id, number))
		return false;
	typed += number;
	id += number;
	index = strcspn(id, ".");
	typed_index = strcspn(typed, ".");
	if (typed_index && strncmp(typed, "[]", strlen("[]")) &&
	    (typed_index != index || strncmp(typed, id, index)))
		return false;
	/* qstat ends an id that it has cut short with a star. */
	return !strncmp(typed + typed_index, id + index, strcspn(typed + typed_index, "*"));
}

/* Matches squeue's forms: "8812_3" in an array, "8812+1" in a heterogeneous job, and "8812.0" for a step. */
static bool is_slurm_name(const struct actor *actor, const char *typed)
{
	const char *array = setting(actor, "SLURM_ARRAY_JOB_ID");
	const char *leader = setting(actor, "SLURM_JOB_ID_HET_GROUP_0");
	struct maybe id = parse_number(setting(actor, "SLURM_JOB_ID")), offset;
	int length = (int)strspn(typed, DIGITS);
	const char *first = scratch("%.*s", length, typed), *rest = typed + length;

	if (*rest == '.')
		return same(setting(actor, "SLURM_JOB_ID"), first) && same(setting(actor, "SLURM_STEP_ID"), rest + 1);
	if (*rest == '_')
		return same(array, first) &&
		       (same("*", rest + 1) || same(setting(actor, "SLURM_ARRAY_TASK_ID"), rest + 1));
	if (*rest != '+')
		return same(leader, typed);
	/* A step that spans components has the leader's id in all of them. */
	offset = parse_number(rest + 1);
	return id.known && offset.known && length &&
	       (id.value == parse_number(first).value ||
		id.value == parse_number(first).value + offset.value);
}

bool rank_answers_to(const struct rank *rank, const char *typed)
{
	for (const struct launcher *launcher = launchers; launcher->name; launcher++) {
		const char *job = launcher->scheduler ? job_of(rank->actor, launcher) : NULL;

		if (same(job, typed) || (job && !launcher->rank_variable && abbreviates(typed, job)))
			return true;
	}
	return rank_in_job(rank, typed) || is_slurm_name(rank->actor, typed);
}
