// SPDX-License-Identifier: GPL-2.0
/* The rank and job that each launcher's environment stands for. */
#include "model/rank.h"
#include "output/jobs.h"

#include "lib/harness.h"
#include "unit/heap.h"

#define LAUNCHER_PID 77

/* The settings are separated by spaces. Gives "RANK JOB", with "-" for an unknown. */
static const char *placed(const char *settings, struct rank *rank)
{
	char *env = (char *)scratch("%s", settings);
	const struct actor actor = {
		.launcher = LAUNCHER_PID, .env = { .data = env, .size = strlen(env) + 1 }
	};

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

TEST(a_job_answers_to_its_schedulers_id_too)
{
	struct rank rank;

	placed("SLURM_JOB_ID=88 SLURMD_NODENAME=n3 PMIX_RANK=9 PMIX_NAMESPACE=ns", &rank);
	EXPECT_TRUE(rank_in_job(&rank, "ns"));
	EXPECT_TRUE(rank_in_job(&rank, "88"));
	EXPECT_FALSE(rank_in_job(&rank, "8"));
	EXPECT_STREQ("n3", rank.node);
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
	json_t *entries = json_array(), *jobs;
	char env[64];

	for (int i = 0; i < 2000; i++) {
		int size = 1 + sprintf(env, "SLURM_JOB_ID=%d%cSLURM_PROCID=%d", i % 1000, 0, i);

		json_array_append_new(entries, jobs_entry(&(struct actor){ .env = { env, size } }));
	}
	jobs = jobs_fold(entries);
	EXPECT_EQ(1000, json_array_size(jobs));
	EXPECT_EQ(2, json_array_size(json_object_get(json_array_get(jobs, 999), "ranks")));
	EXPECT_GT(8 << 20, heap_bytes());
}

TEST_HARNESS_MAIN
