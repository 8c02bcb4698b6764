// SPDX-License-Identifier: GPL-2.0
/* What check predicts for a child of a process with pins is what a child then meets. */
#include "lib/owner.h"
#include "lib/test.h"

/* The section is small and aligned, so the two lie on one page. */
static char halo[256] __attribute__((section("one_page"), aligned(1024))) = { 1 };
static volatile char settings[8] __attribute__((section("one_page"))) = { 1 };

static json_t *predicted(pid_t pid, const char *cause)
{
	return find_finding(vmpin("check", "--json", text_of("%d", pid)), cause, pid);
}

static int child_reads(const volatile char *byte)
{
	pid_t child = fork();

	if (!child)
		_exit(*byte);
	return wait_for(child);
}

SCENARIO(registers_beside_settings)
{
	char *buffer = *arg ? map_pages(1) : halo;

	must(!ibv_fork_init());
	rdma_register(buffer, sizeof(halo));
	truth("buffer", buffer);
	hold();
	truth("child", child_reads(settings));
}

TEST(dontcopy_names_the_bystanders)
{
	REQUIRE_OWNER(&rdma_owner);
	REQUIRE_FORK_SAFE_MODE();
	struct command *parent = start_scenario(registers_beside_settings);
	json_t *finding = predicted(parent->pid, "fork.dontcopy");
	json_t *hole = json_at(finding, "evidence.hole");

	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ(PAGE_BYTES - sizeof(halo), number_at(hole, "bystander_bytes"));
	EXPECT_TRUE(mentions(json_at(hole, "bystander_variables"), "\"settings\""));
	EXPECT_FALSE(mentions(json_at(hole, "bystander_variables"), "\"halo\""));
	EXPECT_EQ(truth_of(parent, "buffer"), number_at(hole, "registrations.0.start"));
	EXPECT_EQ(sizeof(halo), number_at(hole, "registrations.0.length"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "pages of its own");
	EXPECT_EQ(128 + SIGSEGV, truth_of(command_wait(parent), "child"));

	parent = start_scenario(registers_beside_settings, .arg = "apart");
	EXPECT_STREQ("info", text_at(predicted(parent->pid, "fork.dontcopy"), "severity"));
	EXPECT_EQ(1, truth_of(command_wait(parent), "child"));
}

TEST(wipeonfork_warns_only_under_a_pin)
{
	REQUIRE_OWNER(any_owner());
	char *page = map_pages(1);

	ASSERT_EQ(0, madvise(page, PAGE_BYTES, MADV_WIPEONFORK));
	EXPECT_STREQ("info", text_at(predicted(getpid(), "fork.wipeonfork"), "severity"));
	must_pin(any_owner(), page, 100);
	json_t *finding = predicted(getpid(), "fork.wipeonfork");

	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ((unsigned long)page, number_at(finding, "address"));
	EXPECT_EQ(0, child_reads(page));
	EXPECT_CONTAINS(text_at(finding, "fix"), "MADV_KEEPONFORK");
	ASSERT_EQ(0, madvise(page, PAGE_BYTES, MADV_KEEPONFORK));
	EXPECT_EQ(1, child_reads(page));
}

TEST_HARNESS_MAIN
