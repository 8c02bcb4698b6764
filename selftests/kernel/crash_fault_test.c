// SPDX-License-Identifier: GPL-2.0
/* crash.fault: what is a crash and what is none, whatever handlers and launchers make of it. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/test.h"

#define NEAR_NULL 24UL
#define HANDLER_STATUS 3
#define SIGNAL_STACK_PAGES 32

static sigjmp_buf recovery;

static int read_cell(unsigned long address)
{
	return *(volatile int *)address;
}

static void read_near_null(void)
{
	read_cell(NEAR_NULL);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void return_to_the_fault(int number)
{
	signal(number, SIG_DFL);
}

static void abort_instead(int number)
{
	abort();
}

static void exit_instead(int number)
{
	_exit(HANDLER_STATUS);
}

static void recover(int number)
{
	siglongjmp(recovery, 1);
}

static void handle(int number, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	const stack_t stack = {
		.ss_sp = map_pages(SIGNAL_STACK_PAGES),
		.ss_size = SIGNAL_STACK_PAGES * PAGE_BYTES,
	};

	must(!sigaltstack(&stack, NULL) && !sigaction(number, &action, NULL));
}

static const struct handling {
	const char *name;
	void (*handler)(int number);
	int flags, status;
} handlings[] = {
	{ "none", SIG_DFL, 0, 128 + SIGSEGV },
	{ "raise", raise_again, 0, 128 + SIGSEGV },
	{ "raise_at_once", raise_again, SA_NODEFER, 128 + SIGSEGV },
	{ "raise_on_signal_stack", raise_again, SA_ONSTACK | SA_NODEFER, 128 + SIGSEGV },
	{ "return", return_to_the_fault, 0, 128 + SIGSEGV },
	{ "abort", abort_instead, 0, 128 + SIGABRT },
	{ "abort_unblocked", abort_instead, SA_NODEFER, 128 + SIGABRT },
	{ "exit", exit_instead, 0, HANDLER_STATUS },
	{ "exit_unblocked", exit_instead, SA_NODEFER, HANDLER_STATUS },
	{ "exit_on_signal_stack", exit_instead, SA_ONSTACK, HANDLER_STATUS },
	{}
};

static void in_child(const char *name, void (*act)(void), int status)
{
	pid_t child = fork();

	if (!child) {
		act();
		_exit(0);
	}
	must(wait_for(child) == status);
	truth(name, child);
}

static json_t *fault_of(const struct command *run, const char *name)
{
	return find_finding(run, "crash.fault", (pid_t)truth_of(run, name));
}

SCENARIO(fault_under_each_handler)
{
	handle(SIGABRT, raise_again, 0);
	for (const struct handling *how = handlings; how->name; how++) {
		handle(SIGSEGV, how->handler, how->flags);
		in_child(how->name, read_near_null, how->status);
	}
}

TEST(finds_the_fault_behind_every_handler)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(fault_under_each_handler);
	size_t count = 0;

	for (const struct handling *how = handlings; how->name; how++, count++) {
		json_t *finding = fault_of(run, how->name);

		ASSERT_NE(NULL, finding)
			TH_LOG("handler: %s", how->name);
		EXPECT_STREQ("error", text_at(finding, "severity"));
		EXPECT_EQ(NEAR_NULL, number_at(finding, "address"));
		EXPECT_STREQ("SIGSEGV", text_at(finding, "evidence.signal"));
		EXPECT_STREQ("read_cell", text_at(finding, "evidence.stack.0.function"));
		EXPECT_STREQ("read_near_null", text_at(finding, "evidence.stack.1.function"));
		EXPECT_TRUE(json_is_true(json_at(finding, "evidence.fork_flags_ruled_out")));
	}
	EXPECT_EQ(count, count_alarms(run));
	EXPECT_CONTAINS(run->err, "null pointer");
}

static void survive_fault(void)
{
	handle(SIGSEGV, recover, 0);
	if (!sigsetjmp(recovery, 1))
		read_near_null();
}

static void call_deep(void (*act)(void))
{
	volatile char frame[2048] = {};

	if (!frame[0])
		act();
}

static void exit_failing(void)
{
	_exit(HANDLER_STATUS);
}

static void survive_then_fail(void)
{
	survive_fault();
	call_deep(exit_failing);
}

/* As after longjmp, which leaves the signal blocked. */
static void survive_blocked_then_fail(void)
{
	handle(SIGSEGV, recover, 0);
	if (!sigsetjmp(recovery, 0))
		read_near_null();
	call_deep(exit_failing);
}

static void survive_then_abort(void)
{
	survive_fault();
	call_deep(abort);
}

SCENARIO(handle_faults)
{
	in_child("survives", survive_fault, 0);
	in_child("fails", survive_then_fail, HANDLER_STATUS);
	in_child("fails_blocked", survive_blocked_then_fail, HANDLER_STATUS);
	in_child("aborts", survive_then_abort, 128 + SIGABRT);
}

TEST(a_handled_fault_is_no_crash_and_explains_no_later_one)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(handle_faults);
	json_t *finding = fault_of(run, "aborts");

	EXPECT_EQ(1, count_findings(run, ANY_CAUSE, ANY_PID));
	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("SIGABRT", text_at(finding, "evidence.signal"));
	EXPECT_EQ(NULL, json_at(finding, "address"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.stack"), "survive_then_abort"));
}

static void write_read_only(void)
{
	volatile char *page = map_pages(1);

	must(!mprotect((void *)page, PAGE_BYTES, PROT_READ));
	truth("page", page);
	*page = 0;
}

static void call_null(void)
{
	void (*volatile callback)(void) = NULL;

	callback(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
}

static int descend(int depth)
{
	return depth < 0 ? 0 : 1 + descend(depth + 1);
}

static void *recurse(void *unused)
{
	descend(0);
	return NULL;
}

static void recurse_under_handler(void)
{
	signal(SIGSEGV, raise_again);
	recurse(NULL);
}

static void recurse_in_thread(void)
{
	pthread_attr_t small;
	pthread_t thread;

	must(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, MIB));
	must(!pthread_create(&thread, &small, recurse, NULL) && !pthread_join(thread, NULL));
}

SCENARIO(fault_in_each_way)
{
	set_limit(RLIMIT_STACK, MIB);
	in_child("read_only", write_read_only, 128 + SIGSEGV);
	in_child("call_null", call_null, 128 + SIGSEGV);
	in_child("recursion", recurse_under_handler, 128 + SIGSEGV);
	in_child("thread", recurse_in_thread, 128 + SIGSEGV);
}

TEST(tells_kinds_of_fault_apart)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(fault_in_each_way);
	json_t *finding = fault_of(run, "read_only");

	EXPECT_EQ(4, count_alarms(run));
	EXPECT_EQ(truth_of(run, "page"), number_at(finding, "evidence.mapping.start"));
	EXPECT_TRUE(mentions(finding, "read-only"));

	finding = fault_of(run, "call_null");
	EXPECT_TRUE(mentions(finding, "function pointer"));
	EXPECT_STREQ("call_null", text_at(finding, "evidence.stack.1.function"));

	finding = fault_of(run, "recursion");
	EXPECT_TRUE(mentions(finding, "overflowed"));
	EXPECT_EQ(MIB, number_at(finding, "evidence.RLIMIT_STACK"));
	EXPECT_EQ(1, json_array_size(json_at(finding, "evidence.loop")));
	EXPECT_STREQ("descend", text_at(finding, "evidence.loop.0.function"));

	finding = fault_of(run, "thread");
	EXPECT_TRUE(mentions(finding, "thread's stack overflowed"));
	EXPECT_TRUE(mentions(json_at(finding, "fix"), "OMP_STACKSIZE"));
}

/* No reader gets the lock while a writer is in line, as khugepaged can be on a busy CPU. */
static void fault_before_a_writer(void)
{
	fixture_queue_writer();
	read_near_null();
}

static void *sleep_for_good(void *unused)
{
	pause();
	return unused;
}

/* Real-time threads keep the writer off their CPU until the last of them has exited. */
static void fault_before_a_writer_with_threads(void)
{
	pthread_t sleeper;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	must(!pthread_create(&sleeper, NULL, sleep_for_good, NULL));
	fault_before_a_writer();
}

SCENARIO(fault_with_the_lock_wanted)
{
	in_child("pid", fault_before_a_writer, 128 + SIGSEGV);
}

SCENARIO(fault_with_threads_and_the_lock_wanted)
{
	in_child("pid", fault_before_a_writer_with_threads, 128 + SIGSEGV);
}

TEST(keeps_the_stack_when_a_writer_waits_for_the_lock)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	REQUIRE_ROOT();
	struct command *run = run_scenario(fault_with_the_lock_wanted);

	EXPECT_STREQ("read_cell", text_at(fault_of(run, "pid"), "evidence.stack.0.function"));
	EXPECT_STREQ("read_near_null", text_at(fault_of(run, "pid"), "evidence.stack.1.function"));
}

TEST(keeps_the_stack_of_a_threaded_process_when_a_writer_waits)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	REQUIRE_ROOT();
	struct command *run = run_scenario(fault_with_threads_and_the_lock_wanted);

	EXPECT_STREQ("read_cell", text_at(fault_of(run, "pid"), "evidence.stack.0.function"));
}

static void catch_like_mpi(void)
{
	handle(SIGABRT, raise_again, 0);
	handle(SIGSEGV, raise_again, SA_NODEFER);
}

/* The kernel moves the program counter back to restart this call, unlike pause(). */
static pid_t fork_restarting_reader(void)
{
	struct iovec byte = { &(char){ 0 }, 1 };
	int silent[2];
	pid_t child;

	must(!pipe(silent));
	child = fork();
	if (!child) {
		handle(SIGABRT, raise_again, SA_RESTART);
		handle(SIGSEGV, raise_again, SA_RESTART | SA_NODEFER);
		_exit(readv(silent[0], &byte, 1) < 0);
	}
	await_syscall(child, SYS_readv);
	return child;
}

SCENARIO(cancel_ranks)
{
	static const int numbers[] = { SIGTERM, SIGKILL, SIGINT, SIGXCPU, SIGABRT, SIGSEGV, 0 };

	signal(SIGINT, SIG_DFL);
	for (const int *number = numbers; *number; number++) {
		pid_t plain = fork_sleeper(NULL), catching = fork_sleeper(catch_like_mpi);
		pid_t reading = fork_restarting_reader();

		must(!kill(reading, *number) && wait_for(reading) == 128 + *number);
		must(!kill(plain, *number) && wait_for(plain) == 128 + *number);
		must(!kill(catching, *number) && wait_for(catching) == 128 + *number);
		truth("catching", catching);
	}
}

TEST(a_job_that_its_launcher_kills_has_not_crashed)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(cancel_ranks);

	EXPECT_EQ(0, run->status);
	EXPECT_EQ(0, count_alarms(run));
	EXPECT_TRUE(mentions(fault_of(run, "catching"), "Another process sent the signal"));
}

SCENARIO(crash)
{
	truth("pid", getpid());
	if (!strcmp(arg, "abort"))
		abort();
	read_near_null();
}

SCENARIO(crash_under_wrappers)
{
	execlp("timeout", "timeout", "100", "timeout", "100", realpath("/proc/self/exe", NULL),
	       "--scenario", "crash", arg, NULL);
	fail("cannot run timeout: %m");
}

TEST(wrappers_that_relay_a_signal_have_not_crashed)
{
	REQUIRE_MODULE();
	struct command *fault = run_scenario(crash_under_wrappers);
	struct command *aborted = run_scenario(crash_under_wrappers, .arg = "abort");

	EXPECT_EQ(128 + SIGSEGV, fault->status);
	EXPECT_EQ(1, count_alarms(fault));
	EXPECT_NE(NULL, fault_of(fault, "pid"));
	EXPECT_EQ(128 + SIGABRT, aborted->status);
	EXPECT_EQ(1, count_alarms(aborted));
	EXPECT_NE(NULL, fault_of(aborted, "pid"));
}

TEST_HARNESS_MAIN
