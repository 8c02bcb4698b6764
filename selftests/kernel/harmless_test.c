// SPDX-License-Identifier: GPL-2.0
/* A job cannot tell that the module is there, and large jobs lose none of their answer. */
#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#define NEAR_NULL	8UL
#define NAMESPACES	20
#define HUGE_PAGES	4
#define HUGE_BYTES	(HUGE_PAGES * huge_page_bytes())
#define GIB		(1UL << 30)
/* More than one stack searches for code, and than one munmap forgets at once. */
#define MANY		1500
#define READ_WRITE	(PROT_READ | PROT_WRITE)
#define PRIVATE		(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static void crash(void)
{
	_exit(*(volatile int *)NEAR_NULL); /* NOLINT(clang-analyzer-core.NullDereference) */
}

static struct command *why(pid_t pid)
{
	return why_pid(pid);
}

/* A namespace is freed a moment after its last user, so a start may have to wait for that. */
static pid_t start_container(void)
{
	for (int tries = 0; tries < 100; tries++, usleep(50000)) {
		long pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);

		if (pid >= 0)
			return (pid_t)pid;
	}
	fail("no namespace was left");
}

TEST(containers)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	pid_t pid;

	set_sysctl("user.max_user_namespaces", text_of("%d", NAMESPACES));
	set_sysctl("user.max_pid_namespaces", text_of("%d", NAMESPACES));
	for (int i = 0; i < 3 * NAMESPACES; i++) {
		pid = start_container();
		if (!pid)
			crash();
		ASSERT_EQ(128 + SIGSEGV, wait_for(pid));
	}
	EXPECT_NE(NULL, find_finding(why(pid), "crash.fault", pid));
}

#define in_container(...) run_command("unshare", "-Urpf", "--mount-proc", "sh", "-c", __VA_ARGS__)

TEST(a_container_sees_nothing_of_one_that_had_its_namespaces_numbers)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	const char *first = NULL, *ask = "readlink /proc/self/ns/pid >&2; $0 why --json";
	struct command *answer = NULL;

	for (int tries = 0; !first || strcmp(first, answer->err) != 0; tries++) {
		ASSERT_LT(tries, 25);
		/* A lower number that is freed meanwhile is taken ever after. */
		if (tries % 5 == 0) {
			answer = in_container(text_of("sh -c 'kill -ABRT $$'; %s", ask), vmpin_path());
			ASSERT_EQ(1, count_findings(answer, "crash.fault", ANY_PID));
			first = strstr(answer->err, "pid:");
		}
		answer = in_container(ask, vmpin_path());
		EXPECT_EQ(0, count_findings(answer, ANY_CAUSE, ANY_PID));
	}
}

TEST(restarts)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	pid_t pid;

	set_sysctl("vm.nr_hugepages", text_of("%d", HUGE_PAGES));
	for (int i = 0; i < 200; i++) {
		pid = fork();
		if (!pid) {
			if (mmap(NULL, HUGE_BYTES, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB,
				 -1, 0) == MAP_FAILED)
				_exit(ENOMEM);
			madvise(map_pages(1), PAGE_BYTES, MADV_DONTFORK);
			if (i % 2)
				crash();
			_exit(0);
		}
		ASSERT_EQ(i % 2 ? 128 + SIGSEGV : 0, wait_for(pid));
	}
	EXPECT_STREQ("crash", text_at(find_finding(why(pid), "crash.fault", pid),
				      "evidence.stack.0.function"));
}

/* Every second page, so that each is a mapping of its own. */
static char *mark_many(size_t count)
{
	char *pages = mmap(NULL, 2 * count * PAGE_BYTES, READ_WRITE, PRIVATE, -1, 0);

	for (size_t i = 0; i < count; i++)
		must(!madvise(pages + 2 * i * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	return pages;
}

static void fork_a_large_pool(void)
{
	size_t marks = node_runs_slow_cases() ? 10000 : MANY;
	const volatile char *hidden;
	pid_t pid;

	/* A tenth of what a copy for each worker would take. */
	module_reload_with(text_of("state_mib=%zu", marks / 700));
	hidden = mark_many(marks);
	for (int i = 0; i < 64; i++) {
		/* As a registration cache does, so that not all are forked from the same state. */
		if (i % 8 == 0)
			mark_many(1);
		fork_sleeper(NULL);
	}
	pid = fork();
	if (!pid)
		_exit(hidden[marks * PAGE_BYTES]);
	must(wait_for(pid) == 128 + SIGSEGV);
	must(mentions(find_finding(why(pid), "fork.dontcopy", pid), "mark_many"));
	must(!status_number(VMPIN_STATUS_DETAILS_LOST));
}

TEST(large_pool)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(fork_a_large_pool));
}

static unsigned int count_own(enum vmpin_cmd command, int item)
{
	struct query query;

	must(query_open(&query) && !query_ask(&query, query_request(&query, command, getpid())));
	return query_count(&query, item);
}

TEST(one_munmap_forgets_many_marks_and_holes_and_no_others)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	char *pages = mark_many(MANY);
	pid_t child = fork();

	/* With large pages libnl's buffer would be mapped, over a hole, and take that with it. */
	mallopt(M_MMAP_MAX, 0);
	must(!munmap(pages + 2 * PAGE_BYTES, (2 * MANY - 4) * PAGE_BYTES));
	if (!child)
		_exit((int)count_own(VMPIN_CMD_GET_HOLES, VMPIN_A_HOLE));
	EXPECT_EQ(2, count_own(VMPIN_CMD_GET_MARKS, VMPIN_A_MARK));
	EXPECT_EQ(2, wait_for(child));
}

SCENARIO(crash_in_new_code)
{
	int (*step)(const int *cell);

	/* A library goes where there is room, which is then above all these. */
	char *room = mmap(NULL, 64 * MIB, PROT_NONE, PRIVATE, -1, 0);

	mark_many(2 * MANY);
	must(!munmap(room, 64 * MIB));
	step = dlsym(dlopen(selftests_path("programs/libsolver.so"), RTLD_NOW), "solver_step");
	step((int *)NEAR_NULL);
}

TEST(code_is_found_beyond_thousands_of_mappings)
{
	REQUIRE_MODULE();
	json_t *finding = find_finding(run_scenario(crash_in_new_code), "crash.fault", ANY_PID);

	EXPECT_STREQ("solver_step", text_at(finding, "evidence.stack.0.function"));
	EXPECT_STREQ("crash_in_new_code", text_at(finding, "evidence.stack.1.function"));
}

SCENARIO(pin_over_a_gibibyte)
{
	size_t length = GIB + 64 * MIB;
	char *pages = map_pages(length / PAGE_BYTES), *last = pages + length - PAGE_BYTES;

	/* Soft-RoCE cannot register that much on every kernel. */
	must(!fixture_pin(pages, length, true));
	if (*arg)
		*(char *)mmap(last, PAGE_BYTES, READ_WRITE, PRIVATE | MAP_FIXED, -1, 0) = 1;
	truth("pages", pages);
	hold();
}

static const char *state_of_large_pin(const char *change)
{
	struct command *job = start_scenario(pin_over_a_gibibyte, .arg = change);
	struct command *pins = vmpin("pins", "--json", text_of("%d", job->pid));

	return text_at(find_pin(pins, truth_of(command_wait(job), "pages")), "state");
}

TEST(the_far_end_of_a_large_pin_is_judged)
{
	REQUIRE_MODULE();
	REQUIRE_SLOW();
	REQUIRE_FIXTURE();
	EXPECT_STREQ("live", state_of_large_pin(""));
	EXPECT_STREQ("stale", state_of_large_pin("replace the last page at once"));
}

TEST(a_scan_gives_up_on_a_stuck_file)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	set_sysctl("vm.nr_hugepages", "1");
	int file = memfd_create("window", MFD_HUGETLB);
	pid_t pid = getpid(), holder = fork();
	struct query query;

	if (!holder) {
		raise(SIGSTOP);
		fixture_hold_mappings_of(file);
	}
	*(char *)mmap(NULL, huge_page_bytes(), READ_WRITE, MAP_SHARED, file, 0) = 1;
	must(waitpid(holder, NULL, WUNTRACED) == holder && !kill(holder, SIGCONT));
	await_sleep_in(holder, "fixture_hold_mappings");
	must(query_open(&query));
	EXPECT_EQ(EBUSY, query_ask(&query, query_request(&query, VMPIN_CMD_GET_PINNED, pid)));
	kill(holder, SIGKILL);
	wait_for(holder);
	EXPECT_EQ(0, query_ask(&query, query_request(&query, VMPIN_CMD_GET_PINNED, pid)));
}

TEST_HARNESS_MAIN
