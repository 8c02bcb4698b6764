// SPDX-License-Identifier: GPL-2.0
/* Each check that refuses one process another: foreseen, provoked in every way, and cured. */
#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "lib/identity.h"
#include "lib/reach.h"
#include "lib/test.h"

#define PTRACE_WAYS (WAY(ATTACH) | WAY(PEEK) | WAY(POKE))
#define OPEN_WAYS (WAY(MEM_READ) | WAY(MEM_WRITE) | WAY(FD_OPEN))
#define SECURITYFS "/sys/kernel/security"
#define YAMA_SCOPE "kernel.yama.ptrace_scope"

/* In a scenario: whether it follows the fix that vmpin prints. */
static bool fixed;
static long word;

static void user(void)
{
	become_user(USER_ID);
}

static void other_user(void)
{
	become_user(fixed ? USER_ID : OTHER_USER_ID);
}

static void other_group(void)
{
	become(USER_ID, fixed ? USER_ID : OTHER_USER_ID, 0);
}

static void user_with_capability(void)
{
	become(USER_ID, USER_ID, fixed ? 0 : CAPABILITY(IPC_LOCK));
}

static void privileged_debugger(void)
{
	become(OTHER_USER_ID, OTHER_USER_ID,
	       CAPABILITY(SYS_PTRACE) | (fixed ? CAPABILITY(DAC_OVERRIDE) : 0));
}

static void undumpable_user(void)
{
	user();
	must(!prctl(PR_SET_DUMPABLE, fixed));
}

static void contained_user(void)
{
	user();
	must(fixed || !unshare(CLONE_NEWUSER));
}

static void user_naming_ptracer(void)
{
	user();
	must(!fixed || !prctl(PR_SET_PTRACER, getppid()));
}

static void user_naming_anyone(void)
{
	user();
	must(!prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY));
}

static void user_gaining_ptrace(void)
{
	become(USER_ID, USER_ID, fixed ? CAPABILITY(SYS_PTRACE) : 0);
}

static void undumpable_user_naming_ptracer(void)
{
	user_naming_ptracer();
	must(!prctl(PR_SET_DUMPABLE, fixed));
}

static void traced_user(void)
{
	user();
	must(fixed || !ptrace(PTRACE_TRACEME, 0, 0, 0));
}

static void filtered_user(void)
{
	const int calls[] = {
		SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_pidfd_getfd
	};

	user();
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		filter_call(calls[i], fixed ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | EPERM);
}

static void confined_user(void)
{
	file_write("/proc/self/attr/apparmor/current",
		   fixed ? "changeprofile vmpin_allows" : "changeprofile vmpin_denies");
	user();
}

static void sandboxed_user(void)
{
	const struct landlock_ruleset_attr rules = {
		.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_BLOCK
	};

	user();
	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(fixed || !syscall(SYS_landlock_restrict_self,
			       syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0), 0));
}

static const struct refusal {
	const char *name, *cause;
	void (*caller)(void);
	void (*target)(void);
	const char *fix;		/* words of the fix that the two follow */
	unsigned int allowed;		/* the ways that succeed even so */
	unsigned int unexplained;	/* those for which nothing tells this cause from others */
	const char *scope, *next;
	bool unforeseeable;
} refusals[] = {
	{ "uid", "ptrace.credentials", user, other_user, .fix = "same user" },
	{ "gid", "ptrace.credentials", user, other_group, .fix = "primary group" },
	{ "capabilities", "ptrace.credentials", user, user_with_capability, .fix = "drop those" },
	{ "file_mode", "ptrace.credentials", privileged_debugger, user, .fix = "CAP_DAC_OVERRIDE",
	  .allowed = ALL_WAYS & ~OPEN_WAYS, .unforeseeable = true },
	{ "dumpable", "ptrace.not-dumpable", user, undumpable_user, .fix = "PR_SET_DUMPABLE, 1" },
	{ "namespace", "ptrace.user-namespace", contained_user, contained_user,
	  .fix = "one user namespace" },
	{ "yama_1", "ptrace.yama", user, user_naming_ptracer, .fix = "PR_SET_PTRACER",
	  .allowed = WAY(FD_OPEN), .scope = "1" },
	{ "yama_2", "ptrace.yama", user_gaining_ptrace, user_naming_anyone, .fix = "CAP_SYS_PTRACE",
	  .allowed = WAY(FD_OPEN), .scope = "2" },
	{ "two_checks", "ptrace.not-dumpable", user, undumpable_user_naming_ptracer,
	  .fix = "PR_SET_DUMPABLE, 1", .scope = "1", .next = "ptrace.yama" },
	{ "traced", "ptrace.already-traced", user, traced_user, .fix = "Detach",
	  .allowed = ALL_WAYS & ~PTRACE_WAYS },
	{ "seccomp", "ptrace.seccomp", filtered_user, user, .fix = "in the filter",
	  .allowed = OPEN_WAYS },
	{ "apparmor", "ptrace.lsm", confined_user, user, .fix = "'ptrace' rule",
	  .unexplained = WAY(FD_OPEN) },
	{ "landlock", "ptrace.lsm", sandboxed_user, user, .fix = "Landlock",
	  .unexplained = WAY(FD_OPEN), .unforeseeable = true },
};

static const struct refusal *refusal_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (!strcmp(refusals[i].name, name))
			return &refusals[i];
	fail("no refusal is named %s", name);
}

/* Anyone may open the target's standard input, so only the way to it can refuse. */
static pid_t start_target(void (*prepare)(void))
{
	int input = dup(STDIN_FILENO);
	pid_t target;

	must(!dup2(open("/dev/null", O_RDONLY), STDIN_FILENO));
	target = fork_sleeper(prepare);
	must(!dup2(input, STDIN_FILENO));
	truth("target", target);
	return target;
}

static unsigned int kernels_ways(void)
{
	return kernel_has_call(SYS_pidfd_getfd) ? ALL_WAYS : ALL_WAYS & ~WAY(GETFD);
}

SCENARIO(refused)
{
	const struct refusal *refusal = refusal_named(arg);
	pid_t target = start_target(refusal->target);

	truth("tracer", fork_sleeper(refusal->caller));
	hold();
	reach_from_children(kernels_ways(), target, &word, refusal->caller);
}

SCENARIO(cured)
{
	fixed = true;
	refused(arg);
}

static struct command *check_tracer(const struct command *scenario)
{
	return vmpin("check", "--json", "--tracer", text_of("%lu", truth_of(scenario, "tracer")),
		     text_of("%lu", truth_of(scenario, "target")));
}

static void expect_foreseen(struct __test_metadata *_metadata, const struct refusal *refusal,
			    const struct command *scenario)
{
	struct command *check = check_tracer(scenario);
	json_t *finding = find_finding(check, refusal->cause, truth_of(scenario, "target"));

	ASSERT_NE(NULL, finding);
	EXPECT_GE(1, count_alarms(check));
	if (refusal->next)
		EXPECT_STREQ(refusal->next, text_at(finding, "evidence.next"));
}

static void expect_named(struct __test_metadata *_metadata, const struct refusal *refusal,
			 const struct command *run, enum way way)
{
	pid_t caller = truth_of(run, text_of("caller.%d", way));
	int error = truth_of(run, text_of("errno.%d", way));
	json_t *finding = find_finding(run, ANY_CAUSE, caller);

	ASSERT_EQ(!!(refusal->allowed & 1U << way), !error)
		TH_LOG("way %d", way);
	ASSERT_EQ(!!error, count_findings(run, ANY_CAUSE, caller))
		TH_LOG("way %d", way);
	if (!error)
		return;
	EXPECT_STREQ("error", text_at(finding, "severity"));
	EXPECT_STREQ(strerrorname_np(error), text_at(finding, "evidence.errno"));
	if (refusal->unexplained & 1U << way) {
		EXPECT_STREQ("ptrace.unknown", text_at(finding, "cause"));
		return;
	}
	EXPECT_STREQ(refusal->cause, text_at(finding, "cause"));
	EXPECT_CONTAINS(text_at(finding, "fix"), refusal->fix);
	/* A filter refuses before the kernel has looked at the pidfd. */
	if (way != WAY_GETFD || refusal->caller != filtered_user)
		EXPECT_EQ(truth_of(run, "target"), number_at(finding, "evidence.target.pid"));
	/* Yama has no say in an open of a descriptor. */
	EXPECT_STREQ(refusal->next && way != WAY_FD_OPEN ? refusal->next : "",
		     json_string_value(json_at(finding, "evidence.next")) ?: "");
}

static void expect_three_steps(struct __test_metadata *_metadata, const char *name)
{
	const struct refusal *refusal = refusal_named(name);
	unsigned int ways = kernels_ways();
	struct command *run;

	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	set_sysctl(YAMA_SCOPE, refusal->scope ?: "0");
	run = scenario_await_hold(SCENARIO_CALL(scenario_watched, refused, .arg = name));
	if (!refusal->unforeseeable)
		expect_foreseen(_metadata, refusal, run);
	command_wait(run);
	for (enum way way = 0; way < WAY_COUNT; way++)
		if (ways & 1U << way)
			expect_named(_metadata, refusal, run, way);
	EXPECT_EQ(__builtin_popcount(ways & ~refusal->allowed), count_alarms(run));

	run = run_unwatched(cured, .arg = name);
	for (enum way way = 0; way < WAY_COUNT; way++) {
		if (!(ways & 1U << way))
			continue;
		EXPECT_EQ(0, truth_of(run, text_of("errno.%d", way)))
			TH_LOG("way %d", way);
	}
}

#define THREE_STEPS(name) TEST(name) { expect_three_steps(_metadata, #name); }

THREE_STEPS(uid)
THREE_STEPS(gid)
THREE_STEPS(capabilities)
THREE_STEPS(file_mode)
THREE_STEPS(dumpable)
THREE_STEPS(namespace)
THREE_STEPS(yama_1)
THREE_STEPS(yama_2)
THREE_STEPS(two_checks)
THREE_STEPS(traced)
THREE_STEPS(seccomp)

/* On a real node, systemd has done so. */
static void mount_securityfs(void)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("securityfs", SECURITYFS, "securityfs", 0, NULL) || errno == EBUSY);
}

TEST(apparmor)
{
	const char *profiles = scratch_path("profiles");

	REQUIRE_DISPOSABLE();
	REQUIRE(!access("/proc/self/attr/apparmor/current", F_OK) &&
		!access("/sbin/apparmor_parser", X_OK), "needs AppArmor");
	mount_securityfs();
	file_write(profiles,
		   "profile vmpin_denies flags=(attach_disconnected) {\n"
		   "  file, capability, signal, deny ptrace (trace, read),\n"
		   "  ptrace (tracedby, readby),\n}\n"
		   "profile vmpin_allows flags=(attach_disconnected) {\n"
		   "  file, capability, signal, ptrace,\n}\n");
	ASSERT_EQ(0, run_command("/sbin/apparmor_parser", "-rK", profiles)->status);
	expect_three_steps(_metadata, "apparmor");
	file_write(SECURITYFS "/apparmor/.remove", "vmpin_denies");
	file_write(SECURITYFS "/apparmor/.remove", "vmpin_allows");
}

TEST(landlock)
{
	REQUIRE(syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0,
		"needs Landlock");
	REQUIRE_ROOT();
	mount_securityfs();
	expect_three_steps(_metadata, "landlock");
}

static struct command *why_caller(const struct command *scenario, enum way way)
{
	return why_pid((pid_t)truth_of(scenario, text_of("caller.%d", way)));
}

TEST(yama_is_named_after_its_scope_is_put_back)
{
	struct command *scenario, *why;

	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	set_sysctl(YAMA_SCOPE, "1");
	scenario = run_unwatched(refused, .arg = "yama_1");
	set_sysctl(YAMA_SCOPE, "0");
	why = why_caller(scenario, WAY_VM_READ);
	EXPECT_EQ(1, count_alarms(why));
	EXPECT_TRUE(mentions(find_finding(why, "ptrace.yama", ANY_PID), "lowered since"));
}

TEST(a_user_learns_only_that_the_target_is_a_stranger)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	scenario = run_unwatched(refused, .arg = "uid");
	become_user(USER_ID);
	finding = find_finding(why_caller(scenario, WAY_ATTACH), "ptrace.credentials", ANY_PID);
	ASSERT_NE(NULL, finding);
	EXPECT_EQ(USER_ID, number_at(finding, "evidence.tracer_credentials.uid"));
	EXPECT_FALSE(json_is_object(json_at(finding, "evidence.target_credentials")));
}

/* The one finding of a run, which is an error of that cause. */
static json_t *only_error(const struct command *run, const char *cause)
{
	json_t *finding = find_finding(run, cause, ANY_PID);

	must(count_alarms(run) == 1 && finding && !strcmp(text_at(finding, "severity"), "error"));
	return finding;
}

static void user_to_be_killed(void)
{
	user();
	set_limit(RLIMIT_CORE, 0);
	filter_call(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
}

SCENARIO(killed_by_filter)
{
	reach_from_children(WAY(VM_READ), start_target(user), &word, user_to_be_killed);
}

TEST(a_filter_that_kills)
{
	struct command *run;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	run = run_scenario(killed_by_filter);
	ASSERT_EQ(128 + SIGSYS, truth_of(run, "status"));
	EXPECT_CONTAINS(text_at(only_error(run, "ptrace.seccomp"), "what"), "process_vm_readv");
}

static void *peek(void *target)
{
	return (void *)syscall(SYS_ptrace, PTRACE_PEEKDATA, *(pid_t *)target, &word, &word);
}

/* Each mistake is followed by its cure. */
SCENARIO(peek_too_early)
{
	pid_t target = fork_sleeper(NULL);
	pthread_t thread;
	void *result;

	if (!strcmp(arg, "unattached")) {
		must(peek(&target) && errno == ESRCH);
		must(!seize_and_stop(target));
	} else if (!strcmp(arg, "running")) {
		must(!ptrace(PTRACE_SEIZE, target, 0, 0) && peek(&target) && errno == ESRCH);
		must(!ptrace(PTRACE_INTERRUPT, target, 0, 0) && waitpid(target, NULL, 0) == target);
	} else {
		must(!seize_and_stop(target) && !pthread_create(&thread, NULL, peek, &target));
		must(!pthread_join(thread, &result) && result);
	}
	must(!peek(&target));
}

TEST(not_stopped)
{
	static const char *const mistakes[][2] = {
		{ "unattached", "Attach with" },
		{ "running", "PTRACE_INTERRUPT" },
		{ "other thread", "the thread that attached" },
	};

	REQUIRE_MODULE();
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		struct command *run = run_scenario(peek_too_early, .arg = mistakes[i][0]);

		EXPECT_CONTAINS(text_at(only_error(run, "ptrace.not-stopped"), "fix"),
				mistakes[i][1]);
	}
}

SCENARIO(carry_on_after_refusal)
{
	pid_t target = fork_sleeper(other_user);

	user();
	must(reach(WAY_ATTACH, target, NULL) == EPERM && peek(&target) && errno == ESRCH);
}

TEST(requests_after_a_refused_attach_are_no_second_error)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	only_error(run_scenario(carry_on_after_refusal), "ptrace.credentials");
}

SCENARIO(trace_me)
{
	pid_t child;

	user();
	child = fork();
	if (!child) {
		while (!ptrace(PTRACE_TRACEME, 0, 0, 0))
			continue;
		_exit(errno);
	}
	must(wait_for(child) == EPERM);
}

TEST(traceme)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	set_sysctl(YAMA_SCOPE, "2");
	EXPECT_TRUE(json_is_true(json_at(only_error(run_scenario(trace_me), "ptrace.yama"),
					 "needs_administrator")));
	set_sysctl(YAMA_SCOPE, "1");
	only_error(run_scenario(trace_me), "ptrace.already-traced");
}

static void user_with_private_input(void)
{
	must(!dup2(open(scratch_path("private"), O_RDONLY | O_CREAT, 0600), STDIN_FILENO));
	user();
}

SCENARIO(open_private_file)
{
	pid_t target = fork_sleeper(user_with_private_input);

	user_with_private_input();
	must(reach(WAY_FD_OPEN, target, NULL) == EACCES);
	/* Its own descriptor is no other process's, and so no matter for vmpin. */
	must(reach(WAY_FD_OPEN, getpid(), NULL) == EACCES);
}

TEST(unknown_says_what_was_ruled_out)
{
	json_t *finding;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	finding = only_error(run_scenario(open_private_file), "ptrace.unknown");
	EXPECT_TRUE(mentions(json_at(finding, "evidence.ruled_out"), "dumpability"));
	EXPECT_TRUE(mentions(finding, "permissions of the file itself"));
}

TEST_HARNESS_MAIN
