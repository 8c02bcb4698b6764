// SPDX-License-Identifier: GPL-2.0
/* The flight recorder as users meet it: why, watch, ps, debugfs, repeats and floods. */
#include <linux/sched.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/provoke.h"
#include "lib/reload.h"
#include "lib/test.h"

#define POLL_MICROSECONDS 20000
#define IDLE_MICROSECONDS 700000
#define BEFORE_QUERY_MICROSECONDS 1800000
#define NEAR_NULL 24UL
#define FLOOD 4000
#define REFUSALS_A_PROCESS 4

SCENARIO(crash)
{
	if (*arg)
		become_user(OTHER_USER_ID);
	exit(*(volatile int *)NEAR_NULL); /* NOLINT(clang-analyzer-core.NullDereference) */
}

static void join_job(const char *job, const char *rank)
{
	must(!setenv("SLURM_JOB_ID", job, 1) && !setenv("SLURM_PROCID", rank, 1));
}

static void leave_job(void)
{
	must(!unsetenv("SLURM_JOB_ID") && !unsetenv("SLURM_PROCID"));
}

static pid_t crash_in_job(const char *job, const char *rank)
{
	pid_t pid;

	join_job(job, rank);
	pid = run_unwatched(crash)->pid;
	leave_job();
	return pid;
}

/* A job id that no earlier run of these tests has used. */
static char *new_job(const char *name)
{
	return text_of("%s-%d-%ld", name, getpid(), time(NULL));
}

static char *next_second(void)
{
	time_t next = time(NULL) + 1;

	while (time(NULL) < next)
		usleep(POLL_MICROSECONDS);
	return text_of("@%ld", next);
}

TEST(why_selects_by_pid_job_and_time)
{
	REQUIRE_MODULE();
	const char *job = new_job("solver");
	pid_t early = crash_in_job(job, "0");
	const char *since = next_second();
	pid_t late = crash_in_job(job, "1"), other = crash_in_job(new_job("other"), "0");
	struct command *why = why_pid(early);

	EXPECT_EQ(1, why->status);
	EXPECT_EQ(1, count_findings(why, ANY_CAUSE, ANY_PID));
	EXPECT_STREQ(job, text_at(find_finding(why, "crash.fault", early), "job"));

	why = vmpin("why", "--json", "--job", job, "--since", "1 hour ago");
	EXPECT_EQ(2, count_findings(why, ANY_CAUSE, ANY_PID));
	EXPECT_EQ(1, number_at(find_finding(why, "crash.fault", late), "rank"));

	why = vmpin("why", "--json", "--since", since);
	EXPECT_EQ(NULL, find_finding(why, ANY_CAUSE, early));
	EXPECT_NE(NULL, find_finding(why, ANY_CAUSE, late));
	EXPECT_NE(NULL, find_finding(why, ANY_CAUSE, other));

	why = vmpin("why", "--pid", text_of("%d", getpid()));
	EXPECT_EQ(0, why->status);
	EXPECT_CONTAINS(why->out, "nothing found");
}

SCENARIO(take_reused_pid)
{
	pid_t wanted = (pid_t)strtol(arg, NULL, 10);
	struct clone_args with_pid = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1
	};
	long child = syscall(SYS_clone3, &with_pid, sizeof(with_pid));

	if (!child)
		pause();
	must(child == wanted);
	hold();
}

TEST(why_does_not_blame_the_next_owner_of_a_pid)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	REQUIRE(kernel_has_call(SYS_clone3), "needs clone3");
	const char *pid = text_of("%d", run_unwatched(crash)->pid);

	start_scenario(take_reused_pid, .arg = pid);
	EXPECT_EQ(0, vmpin("why", "--pid", pid)->status);
}

static struct command *await_watching(struct command *watch)
{
	while (!strstr(file_read(watch->err_path), "watching"))
		usleep(POLL_MICROSECONDS);
	return watch;
}

#define start_watch(...) await_watching(command_start(ARGS(vmpin_path(), "watch", ##__VA_ARGS__)))

TEST(watch_prints_each_new_failure_once_as_it_happens)
{
	REQUIRE_MODULE();
	const char *job = new_job("watched");
	struct command *watch;
	pid_t pids[2];
	char *lines;

	crash_in_job(job, "9");
	watch = start_watch("--json", "--job", job);
	for (int rank = 0; rank < 2; rank++) {
		crash_in_job(new_job("other"), "0");
		pids[rank] = crash_in_job(job, text_of("%d", rank));
		command_await(watch, text_of("%d,", pids[rank]));
	}
	kill(watch->pid, SIGINT);
	EXPECT_EQ(1, command_wait(watch)->status);
	lines = watch->out;
	for (int rank = 0; rank < 2; rank++) {
		json_t *finding = json_loads(strsep(&lines, "\n"), 0, NULL);

		EXPECT_EQ(pids[rank], number_at(finding, "pid"));
		EXPECT_STREQ("crash", text_at(finding, "evidence.stack.0.function"));
	}
	EXPECT_STREQ("", lines);
}

static char *context_switches(pid_t pid)
{
	return strstr(file_read(text_of("/proc/%d/status", pid)), "voluntary_ctxt_switches");
}

TEST(watch_sleeps_while_nothing_fails)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct command *watch = start_watch();
	const char *before;

	await_sleep_in(watch->pid, "poll");
	before = context_switches(watch->pid);
	run_command("true");
	usleep(IDLE_MICROSECONDS);
	EXPECT_STREQ(before, context_switches(watch->pid));
}

TEST(watch_ends_cleanly_on_a_signal_or_a_closed_pipe)
{
	REQUIRE_MODULE();
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, 0 };

	signal(SIGHUP, SIG_DFL);
	for (const int *number = numbers; *number; number++) {
		struct command *watch = start_watch("--job", "none");

		kill(watch->pid, *number);
		EXPECT_EQ(0, command_wait(watch)->status);
	}
	EXPECT_EQ(0, run_command("bash", "-o", "pipefail", "-c", "\"$0\" watch --job none | true",
				 vmpin_path())->status);
}

static void unload_under_watch(void)
{
	struct command *watch = start_watch();

	module_unload();
	must(command_wait(watch)->status == 2 && strstr(watch->err, "the module was unloaded"));
}

TEST(watch_ends_when_the_module_is_unloaded)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(unload_under_watch));
}

/* An idle watcher asks the module every two seconds, and unloading takes a while. */
static void unload_across_a_query(void)
{
	struct command *watch = start_watch();

	usleep(BEFORE_QUERY_MICROSECONDS);
	module_unload();
	must(command_wait(watch)->status == 2 && strstr(watch->err, "the module was unloaded"));
}

TEST(watch_ends_when_it_asks_a_module_that_is_unloading)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(unload_across_a_query));
}

static void pin_two_pages(void)
{
	must(pin_anyhow(map_pages(2), 2 * PAGE_BYTES) >= 0);
}

static void hide_three_pages(void)
{
	must(!madvise(map_pages(3), 3 * PAGE_BYTES, MADV_DONTFORK));
}

SCENARIO(idle)
{
	hold();
}

static json_t *row_of(const struct command *ps, pid_t pid)
{
	json_t *row;
	size_t i;

	json_array_foreach(json_at(ps->json, "processes"), i, row)
		if (number_at(row, "pid") == pid)
			return row;
	return NULL;
}

static const char *line_with(const char *text, const char *part)
{
	const char *start = strstr(text, part);

	return start ? strndup(start, 1 + strcspn(start + 1, "\n")) : "";
}

TEST(ps_and_debugfs_list_ranks_pins_and_hidden_memory)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	pid_t pinner = fork_sleeper(pin_two_pages), hider = fork_sleeper(hide_three_pages);
	pid_t bystander = fork_sleeper(NULL), rank;
	const char *job = new_job("listed"), *listing;
	struct command *ps;

	join_job(job, "7");
	rank = start_scenario(idle)->pid;
	leave_job();

	ps = vmpin("ps", "--json");
	EXPECT_EQ(2 * PAGE_BYTES, number_at(row_of(ps, pinner), "pinned"));
	EXPECT_EQ(3 * PAGE_BYTES, number_at(row_of(ps, hider), "hidden"));
	EXPECT_STREQ(job, text_at(row_of(ps, rank), "job"));
	EXPECT_EQ(NULL, row_of(ps, bystander));
	EXPECT_EQ(NULL, row_of(ps, ps->pid));
	EXPECT_STREQ(text_of("%d\n", rank), vmpin("ps", "--job", job, "-no", "PID")->out);

	listing = file_read(DEBUGFS "processes");
	EXPECT_CONTAINS(line_with(listing, text_of("\n%d ", pinner)),
			text_of(" 1 %zu ", 2 * PAGE_BYTES));
	EXPECT_CONTAINS(line_with(listing, text_of("\n%d ", hider)), text_of(" %zu", 3 * PAGE_BYTES));
	EXPECT_CONTAINS(line_with(listing, text_of("\n%d ", rank)), "SLURM_PROCID=7");
	EXPECT_STREQ("", line_with(listing, text_of("\n%d ", bystander)));
}

static unsigned long repeats(void)
{
	return node_runs_slow_cases() ? 1000000 : 5000;
}

SCENARIO(fail_alike)
{
	char byte;

	for (unsigned long left = repeats(); left; left--)
		must(read_process(getpid(), (void *)NEAR_NULL, &byte, 1) == -EFAULT);
}

TEST(identical_failures_are_one_record_and_a_count)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	pid_t pid = run_unwatched(fail_alike)->pid;
	struct command *why = why_pid(pid);
	const char *record = text_of(" %lu unreadable %d 0 ", repeats(), pid);

	EXPECT_EQ(1, count_findings(why, ANY_CAUSE, ANY_PID));
	EXPECT_EQ(repeats(), number_at(find_finding(why, "ptrace.unmapped", pid), "count"));
	EXPECT_CONTAINS(line_with(file_read(DEBUGFS "events"), record), "call=process_vm_readv");
}

SCENARIO(fail_differently)
{
	char byte;

	become_user(USER_ID);
	for (unsigned long page = 0; page < FLOOD; page++)
		must(read_process(getpid(), (void *)(page * PAGE_BYTES), &byte, 1) == -EFAULT);
}

static struct command *why_as(uid_t uid)
{
	return run_command("setpriv", text_of("--reuid=%d", uid), text_of("--regid=%d", uid),
			   "--clear-groups", vmpin_path(), "why", "--json");
}

static unsigned long status_line(const char *name)
{
	return strtoul(strstr(file_read(DEBUGFS "status"), name) + strlen(name), NULL, 10);
}

static unsigned long failures_in(const struct command *why)
{
	unsigned long sum = 0;
	json_t *finding;
	size_t i;

	json_array_foreach(json_at(why->json, "findings"), i, finding)
		sum += number_at(finding, "count");
	return sum;
}

static void flood_a_small_quota(void)
{
	struct command *flooder, *neighbour;
	unsigned long before;
	pid_t crashed;

	module_reload_with("evidence_mib=1");
	crashed = run_unwatched(crash, .arg = "as another user")->pid;
	before = status_line("evidence_bytes ");
	must(!run_unwatched(fail_differently)->status);

	flooder = why_as(USER_ID);
	must(status_line("evidence_bytes ") <= before + MIB + MIB / 8);
	must(number_at(flooder->json, "coverage.events_lost") > 0);
	must(number_at(flooder->json, "coverage.events_lost") + failures_in(flooder) == FLOOD);
	must(failures_in(flooder) > FLOOD / 100);
	must(mentions(json_at(flooder->json, "coverage.gaps"), "lost to the quota"));

	neighbour = why_as(OTHER_USER_ID);
	must(mentions(find_finding(neighbour, "crash.fault", crashed), "\"crash\""));
	must(!number_at(neighbour->json, "coverage.events_lost"));
}

TEST(a_flood_stays_in_its_users_quota_and_the_loss_is_reported)
{
	REQUIRE_RELOAD_EVEN_IF_BRIEF();
	EXPECT_TRUE(run_and_reload(flood_a_small_quota));
}

static void be_refused(void)
{
	for (unsigned long page = 1; page <= REFUSALS_A_PROCESS; page++)
		must(pin_anyhow((void *)(page * PAGE_BYTES), 1) < 0 && errno == EFAULT);
}

static void crash_after_many_refusals(void)
{
	pid_t crashed;

	module_reload_with("evidence_mib=1");
	while (status_line("events_lost ") < FLOOD / 20)
		fork_sleeper(be_refused);
	crashed = run_unwatched(crash)->pid;
	must(find_finding(why_pid(crashed), "crash.fault", crashed));
	must(status_line("events ") > FLOOD / 100);
}

TEST(refusals_of_living_processes_make_room_for_a_crash)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(crash_after_many_refusals));
}

TEST_HARNESS_MAIN
