// SPDX-License-Identifier: GPL-2.0
/* The causes of hangs, live and after a kill, and what must not be taken for one. */
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/stall.h"
#include "lib/test.h"

static const struct incident {
	const char *how, *cause, *site, *evidence;
	const char *without_memory;	/* the cause for a reader who cannot attach */
} incidents[] = {
	{ "mutex", "fork.inherited-lock", "look_up", "the mutex cache_lock", "fork.inherited-lock" },
	{ "mutex_beside_helper", "fork.inherited-lock", "look_up", "forked in start_worker", NULL },
	/* Without its holder, only the C library's debug information tells it from a pool's futex. */
	{ "robust_mutex", "fork.inherited-lock", "look_up", "the mutex cache_lock", "fork." },
	{ "rwlock", "fork.inherited-lock", "read_table", "table_lock", "fork.inherited-lock" },
	{ "libc_lock", "fork.inherited-lock", "draw_number", "had 1 other thread,", "fork.inherited-lock" },
	{ "openmp", "fork.lost-threads", "brighten", "omp_pause_resource_all", "fork.lost-threads" },
	{ "own_pool", "fork.lost-threads", "await_result", "work_done", "fork.lost-threads" },
	{ "cycle", "hang.deadlock", "take_both", "log_lock, which thread", "hang.deadlock" },
	{ "cycle_beside_helper", "hang.deadlock", "take_both", "cache_lock, which thread", NULL },
	{ "twice", "hang.deadlock", "look_up", "which it holds itself", "fork.inherited-lock" },
	{ "holder_exited", "hang.deadlock", "look_up", "has exited", "hang.deadlock" },
	{ "join_with_lock", "hang.deadlock", "look_up", "the end of a thread", "hang.deadlock" },
	{ "handler", "hang.in-handler", "print_trace", "grow_table", "hang.in-handler" },
	{ .how = "idle_worker" }, { .how = "join" }, { .how = "slow_holder" },
	{ .how = "forker_holds" }, { .how = "signal" }, { .how = "shutdown" },
};

#define INCIDENTS ARRAY_SIZE(incidents)

/* Returns their pids in one word. */
static const char *stage_all(struct stall stalls[INCIDENTS])
{
	const char *pids = "";

	for (size_t i = 0; i < INCIDENTS; i++)
		stalls[i] = stall_start(incidents[i].how);
	for (size_t i = 0; i < INCIDENTS; i++) {
		stall_await_sleep(&stalls[i]);
		pids = text_of("%s %d", pids, stalls[i].pid);
	}
	/* A wait counts once it has lasted a second. */
	sleep(2);
	return pids;
}

/* The cause of its one error, "-" without any alarm, or "?". */
static const char *verdict_on(const struct command *answer, pid_t pid)
{
	const char *verdict = "-";
	json_t *finding;
	size_t i;

	json_array_foreach(json_at(answer->json, "findings"), i, finding) {
		const char *severity = text_at(finding, "severity");

		if (number_at(finding, "pid") == pid && strcmp(severity, "info") != 0)
			verdict = *verdict == '-' && *severity == 'e' ? text_at(finding, "cause") : "?";
	}
	return verdict;
}

TEST(check_and_why_name_the_same_causes)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	struct stall stalls[INCIDENTS];
	time_t began = time(NULL);
	struct command *answers[2];

	answers[0] = vmpin("check", "--json", stage_all(stalls));
	for (size_t i = 0; i < INCIDENTS; i++)
		stall_kill(&stalls[i], SIGKILL);
	answers[1] = vmpin("why", "--json", "--since", text_of("%lds", time(NULL) - began + 1));

	for (size_t i = 0; i < 2 * INCIDENTS; i++) {
		const struct incident *incident = &incidents[i / 2];
		const json_t *finding = find_finding(answers[i % 2], incident->cause, stalls[i / 2].pid);

		EXPECT_STREQ(incident->cause ?: "-", verdict_on(answers[i % 2], stalls[i / 2].pid))
			TH_LOG("%s, %s", incident->how, i % 2 ? "killed" : "live");
		if (!incident->cause || !finding)
			continue;
		EXPECT_CONTAINS(text_at(finding, "what"), incident->site);
		EXPECT_CONTAINS(text_at(finding, "what"), "asleep for ");
		EXPECT_CONTAINS(json_dumps(finding, 0), incident->evidence);
	}
}

/* The holder's id is a word of the process's memory. */
TEST(yama_keeps_holders_from_a_user_and_nothing_else)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct stall stalls[INCIDENTS];
	struct command *answer;
	const char *pids;

	set_sysctl("kernel.yama.ptrace_scope", "1");
	become_user(USER_ID);
	pids = stage_all(stalls);
	answer = vmpin("check", "--json", pids);
	for (size_t i = 0; i < INCIDENTS; i++) {
		const json_t *finding = find_finding(answer, incidents[i].without_memory, stalls[i].pid);
		const char *expected = incidents[i].without_memory ?: "-";

		EXPECT_EQ(0, strncmp(expected, verdict_on(answer, stalls[i].pid), strlen(expected)))
			TH_LOG("%s", incidents[i].how);
		if (incidents[i].without_memory && finding)
			EXPECT_TRUE(json_is_null(json_at(finding, "evidence.waits_for")));
	}
	stall_kill(&stalls[0], SIGKILL);
	answer = why_pid(stalls[0].pid);
	EXPECT_STREQ("fork.inherited-lock", verdict_on(answer, stalls[0].pid));
	EXPECT_TRUE(json_is_null(json_at(answer->json, "findings.0.evidence.waits_for")));
}

TEST(a_user_is_shown_holders_without_yama)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct command *answer;
	struct stall stall;

	set_sysctl("kernel.yama.ptrace_scope", "0");
	become_user(USER_ID);
	stall = stall_start("twice");
	stall_await_sleep(&stall);
	answer = vmpin("check", "--json", text_of("%d", stall.pid));
	EXPECT_STREQ("hang.deadlock", verdict_on(answer, stall.pid));
}

TEST(the_same_user_in_another_group_is_shown_no_kill)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct command *answer;
	struct stall stall = {};

	set_sysctl("kernel.yama.ptrace_scope", "0");
	stall.parent = command_start(ARGS("setpriv", "--reuid", text_of("%d", USER_ID), "--regid", "77",
					  "--clear-groups", selftests_path("programs/stall"), "mutex"));
	stall_await_sleep(&stall);
	stall_kill(&stall, SIGKILL);
	become_user(USER_ID);
	answer = why_pid(stall.pid);
	EXPECT_EQ(0, count_findings(answer, ANY_CAUSE, stall.pid));
	EXPECT_TRUE(mentions(json_at(answer->json, "coverage.gaps"), "of group 77"));
}

TEST(run_is_shown_the_holders_of_its_descendants)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct stall stall = {};

	set_sysctl("kernel.yama.ptrace_scope", "1");
	become_user(USER_ID);
	stall.parent = command_start(ARGS(vmpin_path(), "run", "--", selftests_path("programs/stall"),
					  "twice"));
	stall_await_sleep(&stall);
	stall_kill(&stall, SIGTERM);
	EXPECT_CONTAINS(stall.parent->err, "[hang.deadlock]");
	EXPECT_CONTAINS(stall.parent->err, "SIGTERM");
}

TEST(each_fix_cures_its_incident)
{
	static const char *const cured[] = { "mutex", "openmp", "own_pool", "cycle", "handler" };

	for (size_t i = 0; i < ARRAY_SIZE(cured); i++) {
		EXPECT_EQ(0, run_command(selftests_path("programs/stall"), cured[i], "fixed")->status)
			TH_LOG("%s", cured[i]);
	}
}

TEST(a_caught_signal_keeps_the_place_and_the_sender)
{
	REQUIRE_MODULE();
	struct stall stall = stall_start("signal");
	const struct command *answer;
	const json_t *finding;

	stall_await_sleep(&stall);
	stall_kill(&stall, SIGTERM);
	answer = why_pid(stall.pid);
	finding = find_finding(answer, "job.killed", stall.pid);
	ASSERT_NE(NULL, finding);
	EXPECT_EQ(0, answer->status);
	EXPECT_CONTAINS(text_at(finding, "what"), "in wait_for_signal");
	EXPECT_CONTAINS(text_at(finding, "what"), "exited with status 0");
	EXPECT_EQ(getpid(), number_at(finding, "evidence.signals.0.pid"));
	EXPECT_CONTAINS(vmpin("why", "--pid", text_of("%d", stall.pid))->out, "[job.killed]");
}

TEST(a_wait_that_ended_after_the_signal_is_no_hang)
{
	REQUIRE_MODULE();
	struct stall stall = stall_start("shutdown");
	const struct command *answer;

	stall_await_sleep(&stall);
	stall_kill(&stall, SIGTERM);
	answer = why_pid(stall.pid);
	EXPECT_EQ(1, count_findings(answer, "job.killed", stall.pid));
	EXPECT_EQ(0, count_alarms(answer));
}

TEST(every_thread_leaves_a_stack_and_equal_ones_are_kept_once)
{
	REQUIRE_MODULE();
	struct stall stall = stall_start("many");
	unsigned int threads = 0;
	struct nl_msg *request;
	struct query query;
	json_t *stacks, *entry;
	size_t i;

	stall_await_sleep(&stall);
	stall_kill(&stall, SIGTERM);
	stacks = json_at(why_pid(stall.pid)->json, "stacks");
	json_array_foreach(stacks, i, entry)
		threads += mentions(entry, "idle (stall.c") ? number_at(entry, "threads") : 0;
	EXPECT_EQ(201, threads);

	must(query_open(&query));
	request = query_request(&query, VMPIN_CMD_GET_EVENTS, stall.pid);
	must(!nla_put_flag(request, VMPIN_A_KILLS) && !query_ask(&query, request));
	EXPECT_EQ(201, query_count(&query, VMPIN_A_THREAD));
	EXPECT_GT(20, query_count(&query, VMPIN_A_SITE));
	/* A program that does not know of kills is sent none. */
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_EVENTS, stall.pid)));
	EXPECT_EQ(0, query_count(&query, VMPIN_A_EVENT));
}

TEST(a_program_outside_any_job_leaves_nothing)
{
	REQUIRE_MODULE();
	struct command *plain = command_start(ARGS("env", "-i", "sh", "-c", "echo up; read line"));
	struct command *rank = command_start(ARGS("env", "PMI_RANK=3", "env", "-i", "sh", "-c",
						  "echo up; read line"));

	command_await(plain, "up");
	command_await(rank, "up");
	must(!kill(plain->pid, SIGTERM) && !kill(rank->pid, SIGTERM));
	command_wait(plain);
	command_wait(rank);
	EXPECT_EQ(0, count_findings(why_pid(plain->pid), ANY_CAUSE, ANY_PID));
	EXPECT_EQ(1, count_findings(why_pid(rank->pid), "job.killed", ANY_PID));
}

static pid_t kill_sleeper(void)
{
	pid_t sleeper = fork_sleeper(NULL);

	must(!kill(sleeper, SIGKILL) && wait_for(sleeper) == 128 + SIGKILL);
	return sleeper;
}

static bool kill_is_listed(pid_t pid)
{
	struct nl_msg *request;
	struct query query;
	bool listed;

	must(query_open(&query));
	request = query_request(&query, VMPIN_CMD_GET_EVENTS, pid);
	must(!nla_put_flag(request, VMPIN_A_KILLS) && !query_ask(&query, request));
	listed = query_count(&query, VMPIN_A_EVENT);
	query_close(&query);
	return listed;
}

static void kill_until_full(void)
{
	pid_t crashed, oldest;
	struct stall hung;

	module_reload_with("evidence_mib=1");
	hung = stall_start("mutex");
	stall_await_sleep(&hung);
	stall_kill(&hung, SIGKILL);
	crashed = fork();
	if (!crashed)
		abort();
	must(wait_for(crashed) == 128 + SIGABRT);
	oldest = kill_sleeper();
	must(kill_is_listed(oldest));
	for (int i = 0; i % 20 || kill_is_listed(oldest); i++)
		must(i < 2000 && kill_sleeper());
	must(!status_number(VMPIN_STATUS_EVENTS_LOST));
	must(find_finding(why_pid(crashed), "crash.fault", crashed));
	must(find_finding(why_pid(hung.pid), "fork.inherited-lock", hung.pid));
}

TEST(last_stacks_evict_no_error)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(kill_until_full));
}

TEST_HARNESS_MAIN
