// SPDX-License-Identifier: GPL-2.0
/* No process can make the probes hold a CPU, or make CPUs wait for each other. Nothing is timed. */
#include <sched.h>
#include <sys/mman.h>

#include "lib/crowd.h"
#include "lib/query.h"
#include "lib/test.h"

#define TRACING "/sys/kernel/tracing/"
#define NAMING_PROBE "vmpin_selftest/naming"
#define LOCK_STAT "/proc/lock_stat"

#define DEPTH 1000
#define HIDDEN_FILES 600
#define MANY_MARKS 9000
#define ROUNDS 300

static size_t count_paths_named(void)
{
	const char *line = strstr(file_read(TRACING "kprobe_profile"), " naming ");
	char *rest;
	size_t hits;

	must(line);
	hits = strtoul(line + strlen(" naming "), &rest, 10);
	/* A call from inside another probe's handler counts as missed. */
	return hits + strtoul(rest, NULL, 10);
}

FIXTURE(naming) {};
FIXTURE_SETUP(naming) {}

FIXTURE_TEARDOWN(naming)
{
	if (!node_is_disposable() || access(TRACING "events/" NAMING_PROBE, F_OK))
		return;
	file_write(TRACING "events/" NAMING_PROBE "/enable", "0");
	file_append(TRACING "kprobe_events", "-:" NAMING_PROBE "\n");
}

static void hide_file(char *page)
{
	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
}

SCENARIO(fork_with_hidden_files)
{
	volatile char *last;
	pid_t child;
	char *area;

	crowd_enter_deep_folder(DEPTH);
	area = crowd_map_files(HIDDEN_FILES, PROT_READ);
	last = area + (HIDDEN_FILES - 1) * PAGE_BYTES;
	for (char *page = area; page <= last; page += PAGE_BYTES)
		hide_file(page);
	hold();
	child = fork();
	if (!child) {
		hold();
		_exit(*last);
	}
	truth("child", child);
	must(wait_for(child) == 128 + SIGSEGV);
}

TEST_F(naming, a_fork_names_no_file_and_its_holes_have_their_names)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	REQUIRE(!access(TRACING "kprobe_events", W_OK), "needs kprobe events in tracefs");
	struct command *job = start_scenario(fork_with_hidden_files);
	json_t *finding;
	pid_t child;

	file_append(TRACING "kprobe_events", "p:" NAMING_PROBE " d_path\n");
	file_write(TRACING "events/" NAMING_PROBE "/enable", "1");
	resume_scenario(job);
	/* Other processes of the node may name a few. */
	EXPECT_GT(HIDDEN_FILES / 20, count_paths_named());

	child = (pid_t)truth_of(command_wait(job), "child");
	finding = find_finding(why_pid(child), "fork.dontcopy", child);
	ASSERT_NE(NULL, finding);
	EXPECT_CONTAINS(text_at(finding, "evidence.hole.mapping.path"), "/d/d/" CROWD_FILE);
	EXPECT_TRUE(mentions(json_at(finding, "evidence.hole.mark_stack"), "hide_file"));
}

/* The fork has no time to look at this many mappings, and the parent's later calls change nothing. */
SCENARIO(touch_the_last_of_many_holes)
{
	char *area = mmap(NULL, 2 * MANY_MARKS * PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	char *last = area + 2 * (MANY_MARKS - 1) * PAGE_BYTES, byte;
	struct ibv_mr *region;
	int gate[2];
	pid_t child;

	must(area != MAP_FAILED && !pipe(gate));
	for (char *page = area; page <= last; page += 2 * PAGE_BYTES)
		hide_file(page);
	region = rdma_register(last, 8);
	child = fork();
	if (!child) {
		must(read(gate[0], &byte, 1) == 1);
		_exit(*(volatile char *)last);
	}
	must(!ibv_dereg_mr(region) && !munmap(area, 2 * MANY_MARKS * PAGE_BYTES));
	must(write(gate[1], "", 1) == 1);
	truth("child", child);
	must(wait_for(child) == 128 + SIGSEGV);
}

TEST(the_last_of_many_holes_keeps_its_whole_story)
{
	REQUIRE_MODULE();
	REQUIRE_RDMA();
	struct command *run = run_scenario(touch_the_last_of_many_holes);
	json_t *finding = find_finding(run, "fork.dontcopy", (pid_t)truth_of(run, "child"));

	ASSERT_NE(NULL, finding);
	EXPECT_EQ(8, number_at(finding, "evidence.hole.registrations.0.length"));
	EXPECT_EQ(1, number_at(finding, "evidence.hole.registration_count"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.hole.mark_stack"), "hide_file"));
	EXPECT_TRUE(json_is_true(json_at(run->json, "coverage.complete")));
}

static char *own_pages;

static void release_by_page(void)
{
	const struct vmpin_fixture_style style = { .unpin = VMPIN_UNPIN_EACH };

	must(!fixture_pin_as(&style, own_pages, 8 * PAGE_BYTES) && !fixture_unpin(own_pages));
}

static void register_and_release(void)
{
	must(!ibv_dereg_mr(rdma_register(own_pages, PAGE_BYTES)));
}

static void fork_and_exit(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(!wait_for(child));
}

static void repeat_a_failure(void)
{
	must(madvise((void *)1, PAGE_BYTES, MADV_DONTFORK));
}

FIXTURE(two_cpus) {};
FIXTURE_SETUP(two_cpus) {}
FIXTURE_TEARDOWN(two_cpus) {}

FIXTURE_VARIANT(two_cpus) { void (*work)(void); };
FIXTURE_VARIANT_ADD(two_cpus, pages) { release_by_page };
FIXTURE_VARIANT_ADD(two_cpus, registrations) { register_and_release };
FIXTURE_VARIANT_ADD(two_cpus, exits) { fork_and_exit };
FIXTURE_VARIANT_ADD(two_cpus, failures) { repeat_a_failure };

/* The two processes take turns, so that any lock which they share moves at every round. */
static pid_t start_worker(int cpu, void (*work)(void), int my_turn, int next_turn)
{
	pid_t worker = fork();
	cpu_set_t cpus;
	char turn;

	if (worker)
		return worker;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
	/* Buffers of different processes lie at different addresses. */
	own_pages = (char *)map_pages(2048) + (size_t)cpu * 1024 * PAGE_BYTES;
	for (int round = 0; round < ROUNDS; round++) {
		must(read(my_turn, &turn, 1) == 1);
		work();
		must(write(next_turn, &turn, 1) == 1);
	}
	_exit(0);
}

/* The locks of the module's tables, by the names that lockdep has for their classes. */
static bool is_the_modules(const char *name)
{
	static const char *const words[] = {
		"pieces", "shards", "keys", "processes", "threads", "spaces", "interned", "table_lock",
		"failures", "events_lock", "notice", NULL
	};

	for (const char *const *word = words; *word; word++)
		if (strstr(name, *word) && strstr(name, "lock") && !strstr(name, "->") &&
		    !strstr(name, "_table_lock"))
			return true;
	return false;
}

/* Returns how often the busiest class of locks came from the other CPU. */
static long count_bounces(void (*work)(void))
{
	int first[2], second[2];
	pid_t workers[2];
	long most = -1;

	must(!pipe(first) && !pipe(second));
	workers[0] = start_worker(0, work, first[0], second[1]);
	workers[1] = start_worker(1, work, second[0], first[1]);
	file_write(LOCK_STAT, "0");
	must(write(first[1], "", 1) == 1 && !wait_for(workers[0]) && !wait_for(workers[1]));

	for (char *line = strtok(file_read(LOCK_STAT), "\n"); line; line = strtok(NULL, "\n")) {
		char *column = strchr(line, ':');
		long bounces = 0;

		if (!column)
			continue;
		*column++ = '\0';
		/* They are the seventh column. */
		for (size_t i = 0; i < 7; i++)
			bounces = (long)strtod(column, &column);
		if (is_the_modules(line) && bounces > most)
			most = bounces;
	}
	must(most >= 0);
	return most;
}

TEST_F(two_cpus, seldom_take_the_same_lock)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	REQUIRE(!access(LOCK_STAT, W_OK), "needs the debug kernel");

	use_two_cpus();
	set_sysctl("kernel.lock_stat", "1");
	/* One lock moves at all 2 * ROUNDS turns, and one of many at half of them or fewer. */
	EXPECT_GT(3 * ROUNDS / 2, count_bounces(variant->work));
}

TEST(status_names_who_keeps_the_module_loaded)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	struct query query;
	json_t *dump;

	crowd_enter_deep_folder(1);
	crowd_map_files(2000, PROT_READ);
	must(query_open(&query));
	query_send(&query, query_request(&query, VMPIN_CMD_GET_MAPS, getpid()));
	usleep(1100000);

	dump = json_at(vmpin("status", "--json")->json, "module.unread_dumps.0");
	ASSERT_NE(NULL, dump);
	EXPECT_EQ(getpid(), number_at(dump, "pid"));
	EXPECT_CONTAINS(run_command("readlink", text_of("/proc/%d/fd/%d", getpid(),
							nl_socket_get_fd(query.socket)))->out,
			text_of("socket:[%lu]", number_at(dump, "socket")));
	EXPECT_CONTAINS(vmpin("status")->out, text_of("pid %d (cost_test)", getpid()));
	EXPECT_FALSE(mentions(run_command("setpriv", "--reuid=4243", "--regid=4243", "--clear-groups",
					  vmpin_path(), "status", "--json")->json, "cost_test"));

	ASSERT_EQ(0, query_read_rest(&query));
	EXPECT_EQ(NULL, json_at(vmpin("status", "--json")->json, "module.unread_dumps.0"));
}

TEST_HARNESS_MAIN
