// SPDX-License-Identifier: GPL-2.0
/* Pins that outlive their process, and who holds the node's pinned memory. */
#include "lib/test.h"

#include "lib/each_owner.h"
#include "lib/pins.h"
#include "lib/reload.h"

#define HALO (2 * MIB)

/* The helper is forked after the pin, as some owners open a file for each. */
SCENARIO(pin_halo)
{
	pid_t helper;

	must_pin(owner_named(arg), map_pages(HALO / PAGE_BYTES), HALO);
	helper = fork();
	if (!helper)
		pause();
	truth("rank", getpid());
	truth("helper", helper);
}

static pid_t leave_orphan(const char *owner, pid_t *rank)
{
	const struct command *job;

	must(!setenv("SLURM_JOB_ID", text_of("%d", getpid()), 1));
	job = run_unwatched(pin_halo, .arg = owner);
	must(!unsetenv("SLURM_JOB_ID"));
	*rank = (pid_t)truth_of(job, "rank");
	return (pid_t)truth_of(job, "helper");
}

static void await_release(long before)
{
	while (node_pinned_bytes() > before)
		usleep(20000);
}

TEST_F(each, an_orphan_is_named_until_its_helper_dies)
{
	REQUIRE_OWNER(variant->owner);
	REQUIRE_ROOT();
	long before = node_pinned_bytes();
	const struct command *answer;
	const json_t *finding;
	pid_t rank, helper = leave_orphan(variant->owner->name, &rank);

	answer = vmpin("check", "--json", text_of("%d", helper));
	finding = find_finding(answer, "pin.orphaned", helper);
	ASSERT_NE(NULL, finding);
	EXPECT_EQ(1, answer->status);
	EXPECT_EQ(rank, number_at(finding, "evidence.pinned_by.pid"));
	EXPECT_EQ(node_pinned_bytes() - before, number_at(finding, "evidence.bytes"));
	EXPECT_TRUE(mentions(finding, "pin_halo"));
	EXPECT_CONTAINS(text_at(finding, "fix"), text_of("kill %d.", helper));
	EXPECT_CONTAINS(text_at(finding, "explanation.0"), text_of("of job %d ", getpid()));

	must(!kill(helper, SIGKILL));
	await_release(before);
	EXPECT_FALSE(mentions(vmpin("pins", "--json", "--by", "process")->json, text_of("\"%d\"", getpid())));
}

TEST(the_totals_are_the_kernels_to_the_page)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_ROOT();
	const char *job = text_of("%d", getpid()), *metrics;
	const json_t *answer;
	pid_t rank;

	leave_orphan("rdma", &rank);
	must_pin(&rdma_owner, map_pages(3), 3 * PAGE_BYTES);
	answer = vmpin("pins", "--json", "--by", "user")->json;
	EXPECT_STREQ("root", text_at(answer, "holders.0.user"));
	EXPECT_EQ(node_pinned_bytes(), number_at(answer, "holders.0.bytes"));
	EXPECT_EQ(HALO, number_at(answer, "holders.0.orphaned"));
	EXPECT_EQ(node_pinned_bytes(), number_at(answer, "node_total.pinned"));
	EXPECT_EQ(node_pinned_bytes(), number_at(answer, "node_total.listed"));
	EXPECT_TRUE(json_is_true(json_at(answer, "coverage.complete")));

	answer = vmpin("pins", "--json", "--by", "job", "--job", job)->json;
	EXPECT_EQ(1, json_array_size(json_at(answer, "holders")));
	EXPECT_STREQ(job, text_at(answer, "holders.0.job"));
	EXPECT_STREQ("orphaned", text_at(vmpin("pins", "--json", text_of("%d", rank))->json, "pins.0.state"));
	EXPECT_CONTAINS(vmpin("pins", "--format", "folded", "--job", job)->out, text_of(") %lu\n", HALO));
	EXPECT_NE(NULL, find_finding(vmpin("why", "--json", "--job", job), "pin.orphaned", ANY_PID));
	metrics = vmpin("status", "--format", "prometheus", "--quick")->out;
	EXPECT_CONTAINS(metrics, text_of("\nvmpin_orphaned_bytes %lu\n", HALO));
	EXPECT_CONTAINS(metrics, text_of("\nvmpin_pinned_bytes %ld\n", node_pinned_bytes()));

	become_user(USER_ID);
	EXPECT_EQ(0, number_at(vmpin("pins", "--json", "--by", "user")->json, "node_total.orphaned"));
}

TEST(a_user_is_told_at_the_end_of_run)
{
	REQUIRE_OWNER(&rdma_owner);
	const struct command *run;

	if (!getuid())
		become_user(USER_ID);
	run = run_scenario(pin_halo, .arg = "rdma");
	EXPECT_NE(NULL, find_finding(run, "pin.orphaned", truth_of(run, "helper")));
}

SCENARIO(pin_and_exit)
{
	/* It has the same device open, but not that file. */
	if (!fork()) {
		must_pin(&rdma_owner, map_pages(1), PAGE_BYTES);
		pause();
	}
	must_pin(&rdma_owner, map_pages(1), PAGE_BYTES);
}

TEST(an_exit_without_deregistering_is_silent)
{
	REQUIRE_OWNER(&rdma_owner);

	EXPECT_EQ(0, count_alarms(run_scenario(pin_and_exit)));
}

static void orphan_a_pin(void)
{
	pid_t rank;

	leave_orphan("rdma", &rank);
	module_unload();
	must(!module_try_load());
	must(number_at(vmpin("pins", "--json", "--by", "user")->json, "node_total.unexplained") == HALO);
}

TEST(the_module_unloads_beside_an_orphan)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_RELOAD();

	EXPECT_TRUE(run_and_reload(orphan_a_pin));
}

TEST_HARNESS_MAIN
