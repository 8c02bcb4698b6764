// SPDX-License-Identifier: GPL-2.0
/* What crash.oom says filled a cgroup. Each way to fill it must be told from the others. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/test.h"

#define CGROUP	"/sys/fs/cgroup/vmpin-pool"
#define TABLE	(12 * MIB)
#define WORKERS	5

static void write_all(volatile char *table)
{
	for (size_t at = 0; at < TABLE; at += PAGE_BYTES)
		table[at]++;
}

static void fill_tmpfs(void)
{
	int file = memfd_create("scratch", 0);

	for (off_t size = MIB;; size += MIB)
		fallocate(file, 0, 0, size);
}

static void work(const char *how, char *table, int index)
{
	file_write("/proc/self/oom_score_adj", "500");
	must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	if (!strcmp(how, "copy"))
		write_all(table);
	else if (!strcmp(how, "allocate"))
		map_pages(TABLE / PAGE_BYTES);
	else if (!index)
		fill_tmpfs();
	pause();
}

SCENARIO(pool)
{
	char *table;

	file_write(CGROUP "/cgroup.procs", "0");
	table = map_pages(TABLE / PAGE_BYTES);
	for (int i = WORKERS; i--;)
		if (!fork())
			work(arg, table, i);
	must(wait(NULL) > 0);
}

static json_t *kill_in_pool(const char *how)
{
	struct command *run;

	file_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	must(!mkdir(CGROUP, 0755));
	file_write(CGROUP "/memory.max", "48M");
	run = run_scenario(pool, .arg = how);
	while (rmdir(CGROUP))
		usleep(10000);
	return find_finding(run, "crash.oom", ANY_PID);
}

TEST(workers_that_copy_their_parent)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	json_t *finding = kill_in_pool("copy");

	EXPECT_TRUE(mentions(finding, "copy-on-write"));
	EXPECT_GT(number_at(finding, "evidence.copied_from_parent"), 2 * TABLE);
	EXPECT_LE(number_at(finding, "evidence.copied_from_parent"), 3 * TABLE);
	EXPECT_FALSE(mentions(finding, "tmpfs"));
}

TEST(workers_that_allocate_their_own)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	json_t *finding = kill_in_pool("allocate");

	EXPECT_GT(number_at(finding, "evidence.largest_processes.0.bytes"), TABLE);
	EXPECT_FALSE(mentions(finding, "copy-on-write"));
	EXPECT_FALSE(mentions(finding, "tmpfs"));
}

TEST(files_in_memory)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	json_t *finding = kill_in_pool("write a file");

	EXPECT_GT(number_at(finding, "evidence.in_no_process"), TABLE);
	EXPECT_CONTAINS(text_at(finding, "fix"), "/dev/shm");
	EXPECT_FALSE(mentions(finding, "copy-on-write"));
}

TEST_HARNESS_MAIN
