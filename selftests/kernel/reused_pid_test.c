// SPDX-License-Identifier: GPL-2.0
/* The helpers that look a pid up ignore a process that had the pid before the case began. */
#include <linux/sched.h>

#include "lib/query.h"
#include "lib/test.h"

#define REQUIRE_CHOICE_OF_PID() do {				\
	REQUIRE_MODULE();					\
	REQUIRE_DISPOSABLE();					\
	REQUIRE(kernel_has_call(SYS_clone3), "needs clone3");	\
} while (0)

/* Returns a pid whose process crashed in what now looks like an earlier case. */
static pid_t used_pid(void)
{
	pid_t pid = fork();

	if (!pid)
		abort();
	must(wait_for(pid) == 128 + SIGABRT);
	/* "why --since" takes whole seconds. */
	sleep(1);
	case_start_clock();
	return pid;
}

static void run_with_pid(pid_t pid, bool crash)
{
	struct clone_args with_pid = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1
	};
	long child = syscall(SYS_clone3, &with_pid, sizeof(with_pid));

	if (!child && crash)
		kill(pid, SIGABRT);
	if (!child)
		_exit(0);
	must(child == pid && wait_for(pid) == (crash ? 128 + SIGABRT : 0));
}

TEST(a_second_crash_is_one_event)
{
	REQUIRE_CHOICE_OF_PID();
	pid_t pid = used_pid();
	struct query query;

	run_with_pid(pid, true);
	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_EVENTS, pid)));
	EXPECT_EQ(1, query_count(&query, VMPIN_A_EVENT));
	EXPECT_EQ(1, count_findings(vmpin("why", "--json", "--since", "1m"), ANY_CAUSE, pid));
}

TEST(a_healthy_process_has_no_findings)
{
	REQUIRE_CHOICE_OF_PID();
	pid_t pid = used_pid();

	run_with_pid(pid, false);
	EXPECT_EQ(0, count_findings(why_pid(pid), ANY_CAUSE, ANY_PID));
}

TEST_HARNESS_MAIN
