// SPDX-License-Identifier: GPL-2.0
/* Whatever the module could not see or keep is said, and only to those whom it concerns. */
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <time.h>

#include "lib/owner.h"
#include "lib/pins.h"
#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reach.h"
#include "lib/reload.h"
#include "lib/test.h"

#define NEAR_NULL	24UL
/* Of any kind of event, this many are more than a quota of 1 MiB holds. */
#define FLOOD		900
/* More than a probe can follow at once, with one user's spare instances. */
#define NESTED_FORKS	1050
#define FORK_STACK	16384
#define TWO_DAYS	(2L * 24 * 3600)
#define ALL_KPROBES	"/sys/kernel/debug/kprobes/enabled"

#define vmpin_as(uid, ...)							\
	run_command("setpriv", text_of("--reuid=%d", uid), text_of("--regid=%d", uid),	\
		    "--clear-groups", vmpin_path(), __VA_ARGS__)

static bool is_complete(const struct command *answer)
{
	return json_is_true(json_at(answer->json, "coverage.complete"));
}

static void leave(int number)
{
	_exit(number);
}

/* Only unwinding can tell this from an ordinary exit, so the module is in doubt of it. */
static pid_t crash_and_exit(void)
{
	const struct sigaction action = { .sa_handler = leave, .sa_flags = SA_NODEFER };
	pid_t child = fork();

	if (!child) {
		must(!sigaction(SIGSEGV, &action, NULL));
		_exit(*(volatile int *)NEAR_NULL); /* NOLINT(clang-analyzer-core.NullDereference) */
	}
	must(wait_for(child) == SIGSEGV);
	truth("pid", child);
	return child;
}

static int quit(void *status)
{
	_exit((int)(long)status);
}

static void run_briefly(int (*function)(void *), long argument)
{
	char *stack = malloc(FORK_STACK);

	wait_for(clone(function, stack + FORK_STACK, CLONE_VM | CLONE_VFORK | SIGCHLD,
		       (void *)argument));
	free(stack);
}

SCENARIO(crash_then_exits)
{
	crash_and_exit();
	for (int i = 0; i < 2 * FLOOD; i++)
		run_briefly(quit, i % 2 && *arg);
}

static unsigned int count_exits(void)
{
	unsigned int count = 0;
	struct nl_msg *request;
	struct nlattr *event;
	struct query query;
	int left;

	must(query_open(&query));
	request = query_request(&query, VMPIN_CMD_GET_EVENTS, 0);
	must(!nla_put_flag(request, VMPIN_A_EXITS) && !query_ask(&query, request));
	query_for_each(event, &query, VMPIN_A_EVENT, left)
		count += nested_number(event, VMPIN_EVENT_KIND) == VMPIN_EVENT_KIND_EXIT;
	query_close(&query);
	return count;
}

static void crash_among_exits(void)
{
	struct command *run;

	module_reload_with("evidence_mib=1");
	run = run_scenario(crash_then_exits);
	must(find_finding(run, "crash.fault", truth_of(run, "pid")) && is_complete(run));
	/* Exits were recorded, and most of them had to make room. */
	must(count_exits() > 0 && count_exits() < FLOOD);

	run = run_scenario(crash_then_exits, .arg = "half of them with an error");
	must(find_finding(run, "crash.fault", truth_of(run, "pid")));
}

TEST(a_crash_outlives_later_exits)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(crash_among_exits));
}

static void flood(uid_t uid)
{
	pid_t child = fork();
	char byte;

	if (!child) {
		become_user(uid);
		for (unsigned long page = 0; page < FLOOD; page++) {
			read_process(getpid(), (void *)(page * PAGE_BYTES), &byte, 1);
			/* The worker must keep up, or the quota is never filled to its brim. */
			if (page % 50 == 0)
				usleep(20000);
		}
		_exit(0);
	}
	must(!wait_for(child));
}

SCENARIO(crash_as)
{
	become_user(strtoul(arg, NULL, 10));
	crash_and_exit();
}

static bool crash_is_kept(uid_t uid)
{
	pid_t pid = truth_of(run_unwatched(crash_as, .arg = text_of("%d", uid)), "pid");

	return find_finding(vmpin_as(uid, "why", "--json", "--pid", text_of("%d", pid)),
			    "crash.fault", pid);
}

static void crash_after_floods(void)
{
	module_reload_with("evidence_mib=1");
	for (uid_t uid = OTHER_USER_ID; uid < OTHER_USER_ID + 5; uid++)
		flood(uid);
	must(crash_is_kept(USER_ID));
	must(crash_is_kept(OTHER_USER_ID));
}

TEST(a_crash_is_kept_after_floods_of_others_and_of_its_own_user)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(crash_after_floods));
}

SCENARIO(peek_at_nothing)
{
	pid_t target = fork_sleeper(NULL);

	must(!seize_and_stop(target));
	for (unsigned long page = 0; page < FLOOD; page++)
		must(ptrace(PTRACE_PEEKDATA, target, page * PAGE_BYTES, 0) == -1);
}

static void lose_doubtful_events(void)
{
	module_reload_with("evidence_mib=1");
	must(!run_unwatched(peek_at_nothing)->status);
	must(status_number(VMPIN_STATUS_EVENTS) + status_number(VMPIN_STATUS_EVENTS_LOST) == FLOOD);
}

TEST(doubtful_events_that_are_lost_are_counted)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(lose_doubtful_events));
}

static void move_clock(long seconds)
{
	struct timeval now;

	must(!gettimeofday(&now, NULL));
	now.tv_sec += seconds;
	must(!settimeofday(&now, NULL));
}

static void exit_after_old_floods(void)
{
	module_reload_with("evidence_mib=1");
	move_clock(-TWO_DAYS);
	flood(0);
	move_clock(TWO_DAYS);
	must(!vmpin("run", "sh", "-c", "for i in $(seq 20); do (:); done")->status);
	/* The shell, seq and the 20 subshells all have their record. */
	must(count_exits() >= 22);
}

TEST(old_failures_make_room_for_anything_new)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(exit_after_old_floods));
}

static int fork_deeper(void *left)
{
	if (left)
		run_briefly(fork_deeper, (long)left - 1);
	return 0;
}

SCENARIO(exhaust_a_probe)
{
	become_user(OTHER_USER_ID);
	fork_deeper((void *)NESTED_FORKS);
}

static void miss_calls(void)
{
	module_reload_with("");
	must(!run_unwatched(exhaust_a_probe)->status);
	must(number_at(vmpin_as(OTHER_USER_ID, "why", "--json")->json, "coverage.calls_missed"));
	must(!is_complete(vmpin("why", "--json")));
	must(is_complete(vmpin_as(USER_ID, "why", "--json")));
	sleep(1);
	must(is_complete(vmpin("why", "--json", "--since", text_of("@%ld", time(NULL)))));
}

TEST(missed_calls_concern_those_who_had_a_process_then)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(miss_calls));
}

static bool pins_are_complete(void)
{
	pid_t pid = fork_sleeper(NULL);
	struct query query;

	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_PROCESS, pid)));
	return nested(nested(query_item(&query, VMPIN_A_PROCESS), VMPIN_PROCESS_USAGE),
		      VMPIN_USAGE_PINS_COMPLETE);
}

static void lack_a_symbol(void)
{
	must(pins_are_complete());
	for (const char *const *symbol = ARGS("ib_uverbs_reg_mr", "ib_umem_release"); *symbol;
	     symbol++) {
		module_reload_without(*symbol);
		must(strstr(file_read(DEBUGFS "status"), "feature rdma off missed=0 symbol="));
		must(!pins_are_complete());
		must(mentions(json_at(vmpin("pins", "--json")->json, "coverage.gaps"), "rdma"));
		must(vmpin("why")->status == 2);
	}
}

TEST(a_loaded_driver_that_lacks_a_symbol_is_a_gap)
{
	REQUIRE_RELOAD();
	REQUIRE_RDMA();
	EXPECT_TRUE(run_and_reload(lack_a_symbol));
}

static bool forks_are_a_gap(void)
{
	return mentions(json_at(vmpin("why", "--json")->json, "coverage.probes_off"), "fork");
}

static void crash_without_kprobes(void)
{
	file_write(ALL_KPROBES, "0");
	must(run_command("sh", "-c", "kill -ABRT $$")->status == 128 + SIGABRT);
	must(forks_are_a_gap());

	module_reload_with("");
	file_write(ALL_KPROBES, "1");
	must(forks_are_a_gap());
}

TEST(kprobes_that_an_administrator_has_silenced_are_a_gap)
{
	REQUIRE_RELOAD();
	set_node_file(ALL_KPROBES, "1");
	EXPECT_TRUE(run_and_reload(crash_without_kprobes));
	EXPECT_FALSE(forks_are_a_gap());
}

TEST(a_vfio_mapping_whose_end_was_missed_is_not_listed)
{
	REQUIRE_DISPOSABLE();
	REQUIRE_OWNER(&vfio_owner);
	struct held *mapping = must_pin(&vfio_owner, map_pages(1), PAGE_BYTES);

	set_node_file(ALL_KPROBES, "0");
	release_pin(mapping);
	file_write(ALL_KPROBES, "1");
	EXPECT_EQ(0, count_pins(own_pins()));
}

TEST(the_owner_of_an_execute_only_program_is_told_why_it_is_hidden)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	const char *program = scratch_path("sealed"), *saved = scratch_path("answer");
	struct command *answer;

	must(!run_command("install", "-m", "711", "/bin/dash", program)->status);
	vmpin_as(USER_ID, "run", "--output", saved, program, "-c", "true");
	EXPECT_TRUE(json_is_true(json_at(json_load_file(saved, 0, NULL), "coverage.complete")));

	answer = vmpin_as(USER_ID, "run", program, "-c", "kill -SEGV $$");
	EXPECT_CONTAINS(answer->err, "execute-only");
	EXPECT_CONTAINS(answer->err, "EPERM");

	answer = vmpin_as(USER_ID, "why", "--json");
	EXPECT_FALSE(is_complete(answer));
	EXPECT_TRUE(mentions(json_at(answer->json, "coverage.withheld"), "sealed"));
	EXPECT_FALSE(mentions(json_at(answer->json, "findings"), "sealed"));
	EXPECT_FALSE(mentions(vmpin_as(OTHER_USER_ID, "why", "--json")->json, "sealed"));
}

TEST_HARNESS_MAIN
