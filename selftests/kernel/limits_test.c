// SPDX-License-Identifier: GPL-2.0
/* Limits whose errno points somewhere else, and the programs that meet them and do without. */
#include <limits.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/reach.h"
#include "lib/test.h"

#define GAVE_UP		3
#define MAP_LIMIT	700
#define CAP		(INT_MAX & ~(PAGE_BYTES - 1))
#define WINDOW		(16 * MIB)
#define READ_WRITE	(PROT_READ | PROT_WRITE)
#define PRIVATE		(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static json_t *sole_error(const struct command *answer, const char *cause)
{
	json_t *finding = find_finding(answer, cause, ANY_PID);

	must(finding && count_alarms(answer) == 1);
	must(!strcmp(text_at(finding, "severity"), "error"));
	return finding;
}

static struct command *why(const struct command *scenario)
{
	return why_pid(scenario->pid);
}

static void *serve(void *unused)
{
	pause();
	return unused;
}

static void start_pool(void)
{
	pthread_t thread;

	for (int i = 0; i < 64; i++)
		if (pthread_create(&thread, NULL, serve, NULL))
			_exit(GAVE_UP);
}

SCENARIO(pool_over_limit)
{
	set_limit(*arg ? RLIMIT_DATA : RLIMIT_AS, 512 * MIB);
	start_pool();
}

TEST(thread_stacks_meet_either_limit)
{
	REQUIRE_MODULE();
	set_limit(RLIMIT_STACK, 128 * MIB);
	json_t *finding = sole_error(run_scenario(pool_over_limit), "mm.address-space");

	EXPECT_EQ(512 * MIB, number_at(finding, "evidence.RLIMIT_AS"));
	EXPECT_EQ(128 * MIB, number_at(finding, "evidence.RLIMIT_STACK"));
	EXPECT_GT(number_at(finding, "evidence.VmSize") + number_at(finding, "evidence.length"),
		  512 * MIB);
	EXPECT_CONTAINS(text_at(finding, "what"), "start_pool");

	finding = sole_error(why(run_unwatched(pool_over_limit, .arg = "data")), "mm.address-space");
	EXPECT_EQ(512 * MIB, number_at(finding, "evidence.RLIMIT_DATA"));
	EXPECT_EQ(128 * MIB, number_at(finding, "evidence.RLIMIT_STACK"));
	EXPECT_EQ(GAVE_UP, number_at(finding, "evidence.exit_status"));
}

SCENARIO(use_refused_memory)
{
	set_limit(RLIMIT_AS, 256 * MIB);
	*(volatile char *)malloc(1024 * MIB) = 1; /* NOLINT(clang-analyzer-unix.Malloc) */
}

TEST(a_crash_on_refused_memory_is_told_under_the_refusal)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(use_refused_memory);
	json_t *finding = sole_error(run, "mm.address-space");

	EXPECT_EQ(1, count_findings(run, ANY_CAUSE, ANY_PID));
	EXPECT_STREQ("SIGSEGV", text_at(finding, "evidence.followed_by.signal"));
	EXPECT_EQ(NULL, strstr(run->err, "program's own"));
}

SCENARIO(grow_past_limit)
{
	set_limit(RLIMIT_DATA, 64 * MIB);
	if (!strcmp(arg, "brk"))
		must(brk((char *)sbrk(0) + 128 * MIB));
	else
		must(mremap(map_pages(1), PAGE_BYTES, 128 * MIB, MREMAP_MAYMOVE) == MAP_FAILED);
	_exit(GAVE_UP);
}

TEST(brk_and_mremap_are_seen_too)
{
	REQUIRE_MODULE();
	for (const char *const *call = ARGS("brk", "mremap"); *call; call++)
		EXPECT_STREQ(*call, text_at(sole_error(run_scenario(grow_past_limit, .arg = *call),
						       "mm.address-space"), "evidence.call"));
}

SCENARIO(do_without)
{
	size_t size = 1UL << 36;
	char *kept;

	set_limit(RLIMIT_AS, 1024 * MIB);
	while ((kept = mmap(NULL, size, PROT_NONE, PRIVATE, -1, 0)) == MAP_FAILED && *arg != 'o')
		size /= 2;
	/* A mapping over its own reservation takes no more. */
	if (kept != MAP_FAILED)
		must(mmap(kept, size, PROT_READ, PRIVATE | MAP_FIXED, -1, 0) == kept);
	_exit(*arg == 'f');
}

TEST(a_mapping_that_is_tried_and_done_without_is_no_alarm)
{
	REQUIRE_MODULE();
	for (const char *const *how = ARGS("", "once", "fail for another reason"); *how; how++) {
		struct command *run = run_scenario(do_without, .arg = *how);

		EXPECT_EQ(1, count_findings(run, "mm.address-space", ANY_PID));
		EXPECT_EQ(0, count_alarms(run));
	}
}

SCENARIO(map_too_many)
{
	char *pages = mmap(NULL, 4 * PAGE_BYTES * MAP_LIMIT, READ_WRITE, PRIVATE, -1, 0);
	int shared = memfd_create("segment", 0);

	if (*arg)
		while (!mprotect(pages += 2 * PAGE_BYTES, PAGE_BYTES, PROT_NONE))
			;
	else
		while (mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, shared, 0) != MAP_FAILED)
			;
	_exit(GAVE_UP);
}

TEST(map_count_is_told_with_the_limit_of_that_time)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	set_sysctl("vm.max_map_count", text_of("%d", MAP_LIMIT));
	struct command *files = run_unwatched(map_too_many);
	struct command *guards = run_unwatched(map_too_many, .arg = "guards");
	json_t *finding;

	file_write("/proc/sys/vm/max_map_count", "65530");
	finding = sole_error(why(files), "mm.map-count");
	EXPECT_EQ(MAP_LIMIT, number_at(finding, "evidence.vm.max_map_count"));
	EXPECT_EQ(MAP_LIMIT + 1, number_at(finding, "evidence.map_count"));
	EXPECT_CONTAINS(text_at(finding, "evidence.mapping.path"), "memfd:segment");

	finding = sole_error(why(guards), "mm.map-count");
	EXPECT_STREQ("mprotect", text_at(finding, "evidence.call"));
	EXPECT_GT(number_at(finding, "evidence.guard_mappings"), MAP_LIMIT / 3);
}

SCENARIO(clone3_filtered)
{
	filter_call(SYS_clone3, SECCOMP_RET_ERRNO | EPERM);
	if (!*arg)
		start_pool();
	must(syscall(SYS_clone3, NULL, 0) < 0 && errno == EPERM);
	if (!fork())
		_exit(0);
}

static bool threads_come_from_clone3(void)
{
	pid_t child = fork();

	if (!child) {
		filter_call(SYS_clone3, SECCOMP_RET_ERRNO | EPERM);
		start_pool();
		_exit(0);
	}
	return wait_for(child) == GAVE_UP;
}

TEST(a_filter_on_clone3_is_an_error_unless_the_program_falls_back)
{
	REQUIRE_MODULE();
	REQUIRE(threads_come_from_clone3(), "needs a C library that uses clone3");
	json_t *finding = sole_error(run_scenario(clone3_filtered), "fork.seccomp");
	struct command *run = run_scenario(clone3_filtered, .arg = "fall back");

	EXPECT_STREQ("clone3", text_at(finding, "evidence.syscall"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "ENOSYS");
	EXPECT_CONTAINS(text_at(finding, "what"), "start_pool");
	EXPECT_EQ(1, count_findings(run, "fork.seccomp", ANY_PID));
	EXPECT_EQ(0, count_alarms(run));
}

/* One window is mapped over and over, so that a small machine can hold the message. */
SCENARIO(receive_message)
{
	size_t length = CAP + 2 * PAGE_BYTES, done = 0;
	char *from = mmap(NULL, length, PROT_READ, PRIVATE, -1, 0);
	char *to = mmap(NULL, length + WINDOW, PROT_NONE, PRIVATE, -1, 0);
	int window = memfd_create("window", 0);

	must(!ftruncate(window, WINDOW));
	for (size_t at = 0; at < length; at += WINDOW)
		must(mmap(to + at, WINDOW, READ_WRITE, MAP_SHARED | MAP_FIXED, window, 0) == to + at);
	do
		done += process_vm_readv(getpid(), &(struct iovec){ to + done, length - done }, 1,
					 &(struct iovec){ from + done, length - done }, 1, 0);
	while (*arg && done < length);
	truth("done", done);
}

TEST(a_transfer_stops_at_the_cap)
{
	REQUIRE_MODULE();
	REQUIRE_SLOW();
	struct command *run = run_scenario(receive_message);
	json_t *finding = sole_error(run, "ptrace.too-long");

	EXPECT_EQ(truth_of(run, "done"), number_at(finding, "evidence.cap"));
	EXPECT_EQ(CAP + 2 * PAGE_BYTES, number_at(finding, "evidence.length"));

	run = run_scenario(receive_message, .arg = "and the rest");
	EXPECT_EQ(1, count_findings(run, "ptrace.too-long", ANY_PID));
	EXPECT_EQ(0, count_alarms(run));
}

TEST_HARNESS_MAIN
