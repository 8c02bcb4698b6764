// SPDX-License-Identifier: GPL-2.0
/* vmpin stacks, with the module and with ptrace. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/query.h"
#include "lib/stall.h"
#include "lib/test.h"

/* The first entry that has this text, or NULL. */
static json_t *find_stack(const struct command *answer, const char *text)
{
	json_t *entry;
	size_t i;

	json_array_foreach(json_at(answer->json, "stacks"), i, entry)
		if (mentions(entry, text))
			return entry;
	return NULL;
}

/* One that spins, one that waits for a mutex, and one with many threads. */
static const char *start_three(void)
{
	struct stall spinner = stall_start("spin"), waiter = stall_start("mutex");
	struct stall many = stall_start("many");

	stall_await_fork(&spinner);
	stall_await_sleep(&waiter);
	stall_await_sleep(&many);
	return text_of("%d,%d,%d", spinner.pid, waiter.pid, many.pid);
}

FIXTURE(from) {};
FIXTURE_SETUP(from) {}
FIXTURE_TEARDOWN(from) {}
FIXTURE_VARIANT(from) { const char *source, *scope; };
FIXTURE_VARIANT_ADD(from, module) { "module", "2" };
FIXTURE_VARIANT_ADD(from, ptrace) { "procfs", "0" };

TEST_F(from, a_user_sees_running_and_sleeping_threads)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	const json_t *spinner, *waiter, *many;
	const struct command *answer;

	set_sysctl("kernel.yama.ptrace_scope", variant->scope);
	become_user(USER_ID);
	answer = vmpin("stacks", "--json", "--source", variant->source, start_three());
	spinner = find_stack(answer, "spin (stall.c");
	waiter = find_stack(answer, "look_up (stall.c");
	many = find_stack(answer, "\"threads\": 200");
	EXPECT_EQ(0, answer->status);
	ASSERT_TRUE(spinner && waiter && many);
	EXPECT_STREQ("running", text_at(spinner, "state"));
	EXPECT_TRUE(mentions(spinner, "main (stall.c"));
	/* With Yama at 1, this reader could not read /proc/PID/syscall either. */
	if (strcmp(variant->scope, "0") != 0) {
		EXPECT_TRUE(json_is_null(json_at(waiter, "call")));
		EXPECT_STREQ("a mutex", text_at(waiter, "waits_on"));
		EXPECT_TRUE(mentions(json_at(answer->json, "coverage.notes"), "could attach"));
	} else {
		EXPECT_STREQ("futex", text_at(waiter, "call"));
		EXPECT_STREQ("the mutex cache_lock", text_at(waiter, "waits_on"));
	}
	EXPECT_EQ(200, number_at(many, "threads"));
	EXPECT_TRUE(json_is_true(json_at(answer->json, "coverage.complete")));
}

SCENARIO(wait_for_events)
{
	int poller = epoll_create1(0);

	must(!epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO,
			&(struct epoll_event){ .events = EPOLLIN }));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	truth("hold", 1);
	truth("result", epoll_wait(poller, &(struct epoll_event){}, 1, -1));
}

/* A stop by ptrace makes epoll_wait fail with EINTR. */
TEST_F(from, no_call_is_interrupted)
{
	REQUIRE_MODULE();
	struct command *job = start_scenario(wait_for_events);

	while (!strstr(file_read(text_of("/proc/%d/status", job->pid)), "State:\tS"))
		usleep(10000);
	EXPECT_CONTAINS(vmpin("stacks", "--source", variant->source, text_of("%d", job->pid))->out,
			"[asleep in epoll_");
	EXPECT_EQ(1, truth_of(command_wait(job), "result"));
}

#ifdef __x86_64__
/* A launcher makes its shared memory in this way. */
SCENARIO(allocate_shared_memory)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int fd = memfd_create("segment", 0), error = 0;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	truth("hold", 1);
	while (!error && !poll(&input, 1, 0)) {
		error = posix_fallocate(fd, 0, 16 << 20);
		must(!ftruncate(fd, 0));
	}
	truth("error", error);
}

/* A thread is running, not asleep, while it is in fallocate() on tmpfs, which a stop can fail too. */
TEST_F(from, a_call_that_is_running_does_not_fail)
{
	REQUIRE_MODULE();
	struct command *job = start_scenario(allocate_shared_memory);

	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, vmpin("stacks", "--source", variant->source, text_of("%d", job->pid))->status);
	EXPECT_EQ(0, truth_of(command_wait(job), "error"));
}
#endif

TEST(a_sleeper_tells_how_long_and_on_what)
{
	REQUIRE_MODULE();
	struct command *reader = command_start(ARGS("sh", "-c", "echo up; read line"));
	struct timespec before, after;
	const json_t *entry;

	clock_gettime(CLOCK_MONOTONIC, &before);
	command_await(reader, "up");
	await_syscall(reader->pid, SYS_read);
	sleep(1);
	entry = json_at(vmpin("stacks", "--json", text_of("%d", reader->pid))->json, "stacks.0");
	clock_gettime(CLOCK_MONOTONIC, &after);
	EXPECT_STREQ(text_of("data from a pipe, whose other end is held by stacks_test (pid %d)", getpid()),
		     text_at(entry, "waits_on"));
	EXPECT_LE(900000000, number_at(entry, "asleep_ns"));
	EXPECT_GE((after.tv_sec - before.tv_sec + 2) * 1000000000, number_at(entry, "asleep_ns"));
}

TEST(a_library_just_above_a_stack_is_no_part_of_it)
{
	REQUIRE_MODULE();
	struct stall stall = stall_start("library");

	stall_await_sleep(&stall);
	EXPECT_TRUE(json_is_true(json_at(find_stack(vmpin("stacks", "--json", text_of("%d", stall.pid)),
						    "solver_wait"), "complete")));
}

TEST(without_the_module_yama_is_named)
{
	REQUIRE_DISPOSABLE();
	const struct command *answer;
	struct stall stall;

	set_sysctl("kernel.yama.ptrace_scope", "1");
	become_user(USER_ID);
	stall = stall_start("mutex");
	stall_await_sleep(&stall);
	answer = vmpin("stacks", "--json", "--source", "procfs", text_of("%d", stall.pid));
	EXPECT_EQ(2, answer->status);
	EXPECT_TRUE(mentions(json_at(answer->json, "coverage.gaps"), "ptrace_scope is 1"));
}

TEST(another_user_is_refused)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	struct stall stall = stall_start("mutex"), killed = stall_start("mutex");
	struct nl_msg *request;
	struct query query;

	stall_await_sleep(&stall);
	stall_await_sleep(&killed);
	stall_kill(&killed, SIGKILL);
	become_user(USER_ID);
	must(query_open(&query));
	EXPECT_EQ(EACCES, query_ask(&query, query_request(&query, VMPIN_CMD_GET_THREADS, stall.pid)));
	request = query_request(&query, VMPIN_CMD_GET_EVENTS, killed.pid);
	must(!nla_put_flag(request, VMPIN_A_KILLS) && !query_ask(&query, request));
	EXPECT_EQ(0, query.size);
}

TEST_F(from, a_stuck_lock_is_a_gap)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	struct command *holder = command_start(ARGS(selftests_path("programs/hold_lock")));
	const struct command *answer;

	await_sleep_in(holder->pid, "fixture");
	answer = vmpin("stacks", "--json", "--source", variant->source, text_of("%d", holder->pid));
	must(!kill(holder->pid, SIGKILL));
	EXPECT_EQ(2, answer->status);
	EXPECT_TRUE(mentions(json_at(answer->json, "coverage"), "mmap lock stuck"));
}

static void *come_and_go(void *unused)
{
	usleep(100);
	return NULL;
}

static void *keep_starting(void *unused)
{
	for (pthread_t thread; !pthread_create(&thread, NULL, come_and_go, NULL);)
		pthread_join(thread, NULL);
	return NULL;
}

/* For the debug kernel's checkers. */
TEST(threads_may_start_end_and_be_killed_meanwhile)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	unsigned int samples = 0;
	struct query query;

	must(query_open(&query));
	for (int round = 0; round < 10; round++) {
		pid_t child = fork();

		if (!child) {
			must(!pthread_create(&(pthread_t){ 0 }, NULL, keep_starting, NULL));
			keep_starting(NULL);
			_exit(1);
		}
		for (int i = 0; i < 30; i++) {
			int error = query_ask(&query, query_request(&query, VMPIN_CMD_GET_THREADS, child));

			ASSERT_TRUE(!error || (i > 27 && error == ESRCH))
				TH_LOG("%s", strerror(error));
			samples += query_count(&query, VMPIN_A_THREAD);
			if (i == 27)
				must(!kill(child, SIGKILL));
		}
		wait_for(child);
	}
	EXPECT_LT(280, samples);
}

TEST_HARNESS_MAIN
