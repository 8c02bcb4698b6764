// SPDX-License-Identifier: GPL-2.0
/* The fixture module and the helpers do what other tests rely on. The kernel is the witness. */
#include "lib/test.h"

static const char *smaps_flags(const void *start)
{
	char *entry = strstr(file_read("/proc/self/smaps"), text_of("%lx-", (unsigned long)start));

	must(entry);
	entry = strstr(entry, "VmFlags:");
	return strsep(&entry, "\n");
}

static unsigned long pins_held(void)
{
	const char *counters = file_read("/proc/vmstat");

	return strtoul(strchr(strstr(counters, "nr_foll_pin_acquired"), ' '), NULL, 10) -
	       strtoul(strchr(strstr(counters, "nr_foll_pin_released"), ' '), NULL, 10);
}

static unsigned long pins_held_now(void)
{
	file_write("/proc/sys/vm/stat_refresh", "1");
	return pins_held();
}

TEST(fixture_maps_raw_frames)
{
	REQUIRE_FIXTURE();
	char *frames = fixture_map(VMPIN_FIXTURE_IO, 2);

	EXPECT_CONTAINS(smaps_flags(frames), " io");
	EXPECT_CONTAINS(smaps_flags(frames), " pf");
	EXPECT_EQ(EFAULT, fixture_pin(frames, PAGE_BYTES, true));
}

TEST(fixture_hides_a_mapping_from_fork)
{
	REQUIRE_FIXTURE();
	const char *hidden = fixture_map(VMPIN_FIXTURE_DONTCOPY, 2);
	pid_t child = fork();

	if (!child)
		_exit(hidden[PAGE_BYTES]);
	EXPECT_EQ(0, hidden[PAGE_BYTES]);
	EXPECT_EQ(128 + SIGSEGV, wait_for(child));
}

TEST(fixture_pins_and_unpins)
{
	REQUIRE_FIXTURE();
	const char *pages = map_pages(5);
	unsigned long before = pins_held_now();

	ASSERT_EQ(0, fixture_pin(pages, 5 * PAGE_BYTES, true));
	EXPECT_EQ(before + 5, pins_held_now());
	ASSERT_EQ(0, fixture_unpin(pages));
	EXPECT_EQ(before, pins_held_now());
	EXPECT_EQ(ENOENT, fixture_unpin(pages));
}

SCENARIO(stuck)
{
	hold();
	fixture_hold_mmap_lock(3600 * 1000);
}

TEST(fixture_holds_the_lock_until_killed)
{
	REQUIRE_FIXTURE();
	struct command *holder = start_scenario(stuck);

	ASSERT_EQ(1, write(holder->input, "", 1));
	await_sleep_in(holder->pid, "fixture_hold_lock");
	EXPECT_EQ(128 + SIGKILL, run_command("timeout", "-s", "KILL", "2", "cat",
					     text_of("/proc/%d/cmdline", holder->pid))->status);
	kill(holder->pid, SIGKILL);
	EXPECT_EQ(128 + SIGKILL, command_wait(holder)->status);
}

TEST(rdma_write_moves_data)
{
	REQUIRE_RDMA();
	char *pages = map_pages(2);

	rdma_write(rdma_register(pages, 2 * PAGE_BYTES), PAGE_BYTES - 2, "hello", sizeof("hello"));
	EXPECT_STREQ("hello", pages + PAGE_BYTES - 2);
}

SCENARIO(counts)
{
	become_user(USER_ID);
	truth("uid", getuid());
	for (size_t step = 1; step <= strlen(arg); step++) {
		truth("step", step);
		hold();
	}
}

TEST(scenario_advances_from_hold_to_hold)
{
	REQUIRE_ROOT();
	struct command *scenario = start_scenario(counts, .arg = "abc");

	EXPECT_EQ(USER_ID, truth_of(scenario, "uid"));
	EXPECT_EQ(1, truth_of(scenario, "step"));
	resume_scenario(scenario);
	EXPECT_EQ(2, truth_of(scenario, "step"));
	EXPECT_EQ(0, command_wait(scenario)->status);
	EXPECT_EQ(3, truth_of(scenario, "step"));
}

TEST_HARNESS_MAIN
