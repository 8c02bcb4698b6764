// SPDX-License-Identifier: GPL-2.0
/* The rank and job that each launcher's environment stands for. */
#include "model/rank.h"
#include "job/collect.h"

#include "lib/harness.h"
#include "unit/heap.h"

#define LAUNCHER_PID 77

/* The settings are separated by spaces. Gives "RANK JOB", with "-" for an unknown. */
static const char *placed(const char *settings, struct rank *rank)
{
	char *env = (char *)scratch("%s", settings);
	static struct actor actor = { .launcher = LAUNCHER_PID };

	actor.env = (struct blob){ .data = env, .size = strlen(env) + 1 };
	for (char *space = strchr(env, ' '); space; space = strchr(space + 1, ' '))
		*space = '\0';
	*rank = rank_of(&actor);
	return scratch("%s %s", rank->number.known ? scratch("%d", (int)rank->number.value) : "-",
		       rank->job ?: "-");
}

#define EXPECT_PLACE(expected, settings) EXPECT_STREQ(expected, placed(settings, &(struct rank){}))

TEST(each_launcher_alone)
{
	EXPECT_PLACE("1 run", "RANK=1 TORCHELASTIC_RUN_ID=run");
	EXPECT_PLACE("2 4099", "OMPI_COMM_WORLD_RANK=2 PMIX_NAMESPACE=4099");
	EXPECT_PLACE("3 310", "MV2_COMM_WORLD_RANK=3 MPIRUN_ID=310");
	EXPECT_PLACE("4 prte@1", "PMIX_RANK=4 PMIX_NAMESPACE=prte@1");
	EXPECT_PLACE("5 77", "PMI_RANK=5 PMI_ID=9");
	EXPECT_PLACE("6 77", "PMI_ID=6");
	EXPECT_PLACE("7 a1-b2", "PALS_RANKID=7 PALS_APID=a1-b2");
	EXPECT_PLACE("8 f2Xy", "FLUX_TASK_RANK=8 FLUX_JOB_ID=f2Xy");
	EXPECT_PLACE("0 8812", "SLURM_PROCID=0 SLURM_JOB_ID=8812");
}

TEST(the_innermost_launcher_gives_the_rank)
{
	EXPECT_PLACE("9 ns", "SLURM_PROCID=1 SLURM_JOB_ID=88 OMPI_COMM_WORLD_RANK=9 PMIX_NAMESPACE=ns");
	EXPECT_PLACE("9 88", "SLURM_PROCID=1 SLURM_JOB_ID=88 PMI_RANK=9");
	EXPECT_PLACE("9 run", "OMPI_COMM_WORLD_RANK=1 RANK=9 TORCHELASTIC_RUN_ID=run");
	EXPECT_PLACE("9 f2", "SLURM_PROCID=1 SLURM_JOB_ID=88 FLUX_TASK_RANK=9 FLUX_JOB_ID=f2");
}

TEST(workers_that_no_torchrun_started_have_their_own_rank)
{
	EXPECT_PLACE("5 head:29500", "RANK=5 WORLD_SIZE=8 MASTER_ADDR=head MASTER_PORT=29500");
	EXPECT_PLACE("5 head:1", "RANK=5 WORLD_SIZE=8 MASTER_ADDR=head MASTER_PORT=1 SLURM_PROCID=1 SLURM_JOB_ID=88");
	EXPECT_PLACE("5 head:1", "RANK=5 WORLD_SIZE=8 MASTER_ADDR=head MASTER_PORT=1 PMI_RANK=1 PMI_SIZE=2");
	EXPECT_PLACE("5 77", "RANK=1 WORLD_SIZE=2 MASTER_ADDR=head MASTER_PORT=1 PMI_RANK=5 PMI_SIZE=8");
	EXPECT_PLACE("- 88", "RAY_RAYLET_PID=9 SLURM_PROCID=1 SLURM_JOB_ID=88");
}

static const char *key_of(const char *settings)
{
	struct rank rank;

	placed(settings, &rank);
	return job_key(job_id_of(rank.actor));
}

TEST(launches_under_one_id_are_told_apart)
{
	const char *first = key_of("SLURM_JOB_ID=88 SLURM_STEP_ID=0 SLURM_PROCID=0");

	EXPECT_STREQ(first, key_of("SLURM_JOB_ID=88 SLURM_STEP_ID=0 SLURM_PROCID=1"));
	EXPECT_STRNE(first, key_of("SLURM_JOB_ID=88 SLURM_STEP_ID=1 SLURM_PROCID=0"));
	EXPECT_STRNE(first, key_of("SLURM_JOB_ID=88 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_RESTART_COUNT=1"));
	/* mpirun starts its own node's ranks outside any step. */
	first = key_of("SLURM_JOB_ID=88 OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=a");
	EXPECT_STREQ(first, key_of("SLURM_JOB_ID=88 SLURM_STEP_ID=3 OMPI_COMM_WORLD_RANK=9 PMIX_NAMESPACE=a"));
	EXPECT_STRNE(first, key_of("SLURM_JOB_ID=88 OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=b"));
}

TEST(a_job_answers_to_its_schedulers_id_too)
{
	struct rank rank;

	placed("SLURM_JOB_ID=88 SLURMD_NODENAME=n1 PMI_RANK=9 MPI_LOCALNRANKS=1", &rank);
	EXPECT_EQ(NULL, rank.node);
	placed("SLURM_JOB_ID=88 SLURMD_NODENAME=n3 PMIX_RANK=9 PMIX_NAMESPACE=ns", &rank);
	EXPECT_TRUE(rank_in_job(&rank, "ns"));
	EXPECT_TRUE(rank_in_job(&rank, "88"));
	EXPECT_FALSE(rank_in_job(&rank, "8"));
	EXPECT_STREQ("n3", rank.node);
}

TEST(the_default_id_of_torchrun_is_no_id)
{
	EXPECT_PLACE("1 88", "RANK=1 TORCHELASTIC_RUN_ID=none SLURM_PROCID=0 SLURM_JOB_ID=88");
}

TEST(pbs_and_lsf_give_the_job)
{
	EXPECT_PLACE("5 12.head", "PMI_RANK=5 PBS_JOBID=12.head");
	EXPECT_PLACE("5 12", "PMI_RANK=5 LSB_JOBID=12 LSB_JOBINDEX=0");
	EXPECT_PLACE("5 12[3]", "PMI_RANK=5 LSB_JOBID=12 LSB_JOBINDEX=3");
	EXPECT_PLACE("5 88", "PMI_RANK=5 PBS_JOBID=12.head SLURM_JOB_ID=88");
}

/* Gives those of the ids that the process answers to. Both lists are separated by spaces. */
static const char *answered(const char *settings, const char *ids)
{
	char *rest = (char *)scratch("%s", ids);
	const char *matches = "";
	struct rank rank;

	placed(settings, &rank);
	for (const char *id; (id = strsep(&rest, " "));)
		if (rank_answers_to(&rank, id))
			matches = scratch("%s%s%s", matches, *matches ? " " : "", id);
	return matches;
}

TEST(ids_as_people_type_them)
{
	EXPECT_STREQ("12 12.head 12.he* 12.head.site a1",
		     answered("PBS_JOBID=12.head.site PALS_APID=a1 RANK=0 TORCHELASTIC_RUN_ID=none",
			      "1 12 123 12x 12.head 12.he* 12.head.site 12.other 12[1] a1 none"));
	EXPECT_STREQ("12 12[] 12[30] 12[].head 12[30].head",
		     answered("PBS_JOBID=12[30].head",
			      "12 12[] 12[3] 12[30] 12[ 12[].head 12[30].head 12[31].head"));
	EXPECT_STREQ("12 12[3]", answered("LSB_JOBID=12 LSB_JOBINDEX=3", "12 12[3] 12[4] 3"));
	EXPECT_STREQ("91 88_3 88_*",
		     answered("SLURM_JOB_ID=91 SLURM_ARRAY_JOB_ID=88 SLURM_ARRAY_TASK_ID=3",
			      "91 88 88_3 88_4 88_* 91_3 _3"));
	EXPECT_STREQ("88 89 88+1",
		     answered("SLURM_JOB_ID=89 SLURM_JOB_ID_HET_GROUP_0=88", "88 89 88+1 88+2 +89"));
}

static uint64_t size_of(const char *settings)
{
	struct rank rank;

	placed(settings, &rank);
	return rank.size.value;
}

TEST(the_size_is_that_of_the_launcher_that_gave_the_rank)
{
	EXPECT_EQ(2, size_of("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2"));
	EXPECT_EQ(8, size_of("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 PMI_RANK=0 PMI_SIZE=8"));
	EXPECT_EQ(8, size_of("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=8 WORLD_SIZE=3"));
	EXPECT_EQ(2, size_of("PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.88.0 SLURM_STEP_NUM_TASKS=2"));
	EXPECT_EQ(0, size_of("PMIX_RANK=0 PMIX_NAMESPACE=prte@1 SLURM_STEP_NUM_TASKS=2"));
}

TEST(look_alikes_and_nonsense_give_no_rank)
{
	EXPECT_PLACE("- -", "");
	EXPECT_PLACE("- -", "RANK=3");
	EXPECT_PLACE("- -", "PMI_RANKS=3 XPMI_RANK=3");
	EXPECT_PLACE("- -", "PMI_RANK=-1 PMIX_RANK=3x PMI_ID= SLURM_PROCID=4294967296");
	EXPECT_PLACE("- 88", "SLURM_JOB_ID=88");
	EXPECT_PLACE("2 88", "PMI_RANK=none SLURM_PROCID=2 SLURM_JOB_ID=88");
}

TEST(ranks_of_many_jobs_cost_little)
{
	struct jobs jobs = {};
	char env[64];

	for (int i = 0; i < 2000; i++) {
		int size = 1 + sprintf(env, "SLURM_JOB_ID=%d%cSLURM_PROCID=%d", i % 1000, 0, i);

		collect_rank(&jobs, &(struct actor){ .env = { env, size } });
	}
	jobs_merge(&jobs);
	EXPECT_EQ(1000, jobs.all.count);
	jobs_for_each(job, &jobs)
		EXPECT_EQ(2, job->watched.count);
	jobs_close(&jobs);
	EXPECT_GT(8 << 20, heap_bytes());
}

TEST_HARNESS_MAIN
