// SPDX-License-Identifier: GPL-2.0
/* What each call site has pinned over time: leaks, peaks, and the sites at a failure. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/pins.h"
#include "lib/rdma.h"
#include "lib/test.h"

#define BUFFER	(4 * PAGE_BYTES)
#define HALO	(MIB / 16)
#define CGROUP	"/sys/fs/cgroup/vmpin-leak"

static void send_step(size_t size)
{
	char *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0);

	if (!rdma_try_register(buffer, size, RDMA_WRITABLE))
		_exit(1);
	must(!munmap(buffer, size));
}

static void set_up_halo(void)
{
	char *halo = map_pages(HALO / PAGE_BYTES);

	rdma_register(halo, HALO);
	rdma_register(halo, HALO);
}

SCENARIO(leak_at_one_address)
{
	set_up_halo();
	for (int i = 0; i < 20; i++)
		send_step(BUFFER);
	hold();
}

TEST(pages_are_counted_and_not_addresses)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	REQUIRE_ROOT();
	long before = node_pinned_bytes();
	const struct command *job = start_scenario(leak_at_one_address);
	const char *pid = text_of("%d", job->pid);
	const json_t *pins = vmpin("pins", "--json", pid)->json, *finding;

	EXPECT_EQ(20 * BUFFER + HALO, number_at(pins, "totals.0.distinct"));
	EXPECT_EQ(HALO, number_at(pins, "totals.0.overlap"));
	EXPECT_EQ(node_pinned_bytes() - before, number_at(pins, "node_total.listed"));
	finding = find_finding(vmpin("check", "--json", pid), "pin.leak", job->pid);
	ASSERT_NE(NULL, finding);
	EXPECT_CONTAINS(text_at(finding, "what"), "from send_step (history_test.c:");
	EXPECT_EQ(20 * BUFFER, number_at(finding, "evidence.unmapped_bytes"));
	EXPECT_CONTAINS(vmpin("status", "--format", "prometheus")->out,
			text_of("\nvmpin_stale_bytes %zu\n", 20 * BUFFER));
}

SCENARIO(leak_to_the_limit)
{
	if (*arg)
		file_write(CGROUP "/cgroup.procs", "0");
	else
		set_limit(RLIMIT_MEMLOCK, 7 * MIB / 2);
	set_up_halo();
	for (;;)
		send_step(MIB);
}

static const json_t *largest_site(const struct command *job, const char *cause)
{
	const json_t *finding = find_finding(why_pid(job->pid), cause, job->pid);

	must(finding && !mentions(finding, "--by site"));
	return json_at(finding, "evidence.largest_sites.0");
}

TEST(a_refusal_has_the_largest_sites)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	const char *metrics;
	const json_t *site;

	if (!getuid())
		become_user(USER_ID);
	site = largest_site(run_unwatched(leak_to_the_limit), "pin.memlock");
	EXPECT_TRUE(mentions(site, "send_step"));
	EXPECT_EQ((7 * MIB / 2 - 2 * HALO) / MIB * MIB, number_at(site, "bytes"));
	must(!setenv("XDG_STATE_HOME", scratch_path("state"), 1));
	metrics = vmpin("status", "--format", "prometheus")->out;
	EXPECT_CONTAINS(metrics, "\nvmpin_failures_total{cause=\"pin.memlock\"} ");
	EXPECT_EQ(NULL, strstr(metrics, "\"pin.memlock\"} 0"));
}

TEST(an_oom_kill_has_the_largest_sites)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	REQUIRE_DISPOSABLE();
	const struct command *job;
	const json_t *site;

	file_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	must(!mkdir(CGROUP, 0755));
	file_write(CGROUP "/memory.max", "32M");
	job = run_unwatched(leak_to_the_limit, .arg = "cgroup");
	must(!rmdir(CGROUP));
	site = largest_site(job, "crash.oom");
	EXPECT_TRUE(mentions(site, "send_step"));
	EXPECT_LT(16 * MIB, number_at(site, "bytes"));
}

SCENARIO(rise_and_fall)
{
	struct ibv_mr *regions[5];

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 5; i++)
			regions[i] = rdma_register(map_pages(4), BUFFER);
		for (int i = 0; i < 5; i++)
			must(!ibv_dereg_mr(regions[i]));
	}
}

TEST(run_ends_with_the_peaks)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	const struct command *run = run_scenario(rise_and_fall, .options = ARGS("-v"));

	EXPECT_EQ(5 * BUFFER, number_at(run->json, "history.0.peak"));
	EXPECT_EQ(10 * BUFFER, number_at(run->json, "history.0.released"));
	EXPECT_EQ(0, number_at(run->json, "history.0.bytes"));
	EXPECT_CONTAINS(run->err, "; 10 pins in all\n");
}

static void pin_at_depth(int depth, char *page)
{
	if (depth)
		pin_at_depth(depth - 1, page);
	else
		rdma_register(page, PAGE_BYTES);
}

TEST(more_stacks_than_there_is_room_for_lose_no_page)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	char *page = map_pages(1);

	for (int depth = 0; depth < 300; depth++)
		pin_at_depth(depth, page);
	EXPECT_STREQ("other sites", text_at(own_pins()->json, "history.0.site"));
}

static struct ibv_mr *fill_cache(void)
{
	return rdma_register(map_pages(4), BUFFER);
}

static void log_step(void)
{
	must(rdma_try_register(map_pages(1), PAGE_BYTES, RDMA_WRITABLE));
}

/* The cache turns over all the time, at a size that wavers. */
SCENARIO(leak_among_caches)
{
	struct ibv_mr *cache[40] = {};
	struct timespec began, now;
	unsigned int seed = 1;
	long leaked = 0;

	for (int i = 0; i < 30; i++)
		set_up_halo();
	clock_gettime(CLOCK_MONOTONIC, &began);
	do {
		for (int i = 0; i < 10; i++) {
			struct ibv_mr **slot = &cache[rand_r(&seed) % 40];

			must(!*slot || !ibv_dereg_mr(*slot));
			*slot = rand_r(&seed) % 8 ? fill_cache() : NULL;
		}
		usleep(50000);
		clock_gettime(CLOCK_MONOTONIC, &now);
		for (; leaked < now.tv_sec - began.tv_sec; leaked++)
			log_step();
	} while (leaked < 26);
}

TEST(a_slow_leak_is_told_from_a_busy_cache)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	REQUIRE_SLOW();
	const struct command *run;
	const json_t *finding;

	if (!getuid())
		become_user(USER_ID);
	set_limit(RLIMIT_MEMLOCK, 64 * MIB * (PAGE_BYTES / 4096));
	run = run_scenario(leak_among_caches, .options = ARGS("--check", "2s"));
	finding = find_finding(run, "pin.leak", ANY_PID);
	ASSERT_NE(NULL, finding);
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_CONTAINS(text_at(finding, "what"), "from log_step (history_test.c:");
	EXPECT_LE(PAGE_BYTES * 9 / 10, number_at(finding, "evidence.bytes_per_second"));
	EXPECT_GE(PAGE_BYTES * 11 / 10, number_at(finding, "evidence.bytes_per_second"));
	EXPECT_LT(10000, number_at(finding, "evidence.seconds_left"));
}

TEST_HARNESS_MAIN
