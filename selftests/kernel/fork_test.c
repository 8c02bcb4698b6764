// SPDX-License-Identifier: GPL-2.0
/* Each limit on new tasks: foreseen, met through every call that makes one, and lifted. */
#include <fcntl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/reach.h"
#include "lib/test.h"

#define CGROUPS "/sys/fs/cgroup"
#define OUTER "/vmpin-fork-test"
#define INNER OUTER "/job"
#define THREADS_MAX "/proc/sys/kernel/threads-max"
#define PID_MAX "/proc/sys/kernel/pid_max"
#define LAST_PID "/proc/sys/kernel/ns_last_pid"
#define PIDS_SKIPPED 1000
#define HUGE_PAGES 2

static int reap(pid_t child)
{
	if (!child)
		_exit(0);
	return child < 0 ? errno : wait_for(child);
}

static int by_fork(void)
{
#ifdef SYS_fork
	return reap(syscall(SYS_fork));
#else
	return reap(fork());
#endif
}

static int by_clone(void)
{
	return reap(fork());
}

/* It falls back as the C library does, so that every kernel gets the same number of calls. */
static int by_clone3(void)
{
	struct clone_args args = { .exit_signal = SIGCHLD };
	int error = reap(syscall(SYS_clone3, &args, sizeof(args)));

	return error == ENOSYS ? by_clone() : error;
}

static int by_vfork(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	return reap(child);
}

static int by_spawn(void)
{
	pid_t child;

	return posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, environ) ?:
	       reap(child);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static int by_thread(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, do_nothing, NULL) ?: pthread_join(thread, NULL);
}

/* The first COPYING_CALLS copy the address space. */
static int (*const calls[])(void) = { by_fork, by_clone, by_clone3, by_vfork, by_spawn, by_thread };
#define COPYING_CALLS 3

static size_t calls_refused_with(int error)
{
	return !error ? 0 : error == ENOMEM ? COPYING_CALLS : ARRAY_SIZE(calls);
}

static void make_every_call(int error)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		must(calls[i]() == (i < calls_refused_with(error) ? error : 0));
}

static void set_soft_nproc(rlim_t value)
{
	struct rlimit limit;

	must(!getrlimit(RLIMIT_NPROC, &limit));
	limit.rlim_cur = value ?: limit.rlim_max;
	must(!setrlimit(RLIMIT_NPROC, &limit));
}

static void lower_nproc(void)
{
	become_user(USER_ID);
	set_soft_nproc(1);
}

static void raise_nproc(void)
{
	set_soft_nproc(0);
}

static void enter_cgroup(const char *outer_max, const char *inner_max)
{
	file_write(CGROUPS "/cgroup.subtree_control", "+pids");
	must(!mkdir(CGROUPS OUTER, 0755) || errno == EEXIST);
	file_write(CGROUPS OUTER "/cgroup.subtree_control", "+pids");
	must(!mkdir(CGROUPS INNER, 0755) || errno == EEXIST);
	file_write(CGROUPS OUTER "/pids.max", outer_max);
	file_write(CGROUPS INNER "/pids.max", inner_max);
	file_write(CGROUPS INNER "/cgroup.procs", "0");
}

static void remove_cgroups(void)
{
	must(!rmdir(CGROUPS INNER) && !rmdir(CGROUPS OUTER));
}

static void fill_cgroup(void)
{
	enter_cgroup("100", "1");
}

static void fill_ancestor(void)
{
	enter_cgroup("1", "100");
}

static void raise_cgroup(void)
{
	file_write(CGROUPS INNER "/pids.max", "100");
}

static void raise_ancestor(void)
{
	file_write(CGROUPS OUTER "/pids.max", "100");
}

static char *buffer;
static size_t buffer_size;

static void map_buffer(size_t size, int flags)
{
	buffer_size = size & ~(huge_page_bytes() - 1);
	buffer = mmap(NULL, buffer_size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
	must(buffer != MAP_FAILED);
}

static size_t memory_bytes(const char *key)
{
	return strtoul(strstr(file_read("/proc/meminfo"), key) + strlen(key), NULL, 10) * 1024;
}

static void commit_most(void)
{
	set_sysctl("vm.overcommit_memory", "2");
	map_buffer((memory_bytes("CommitLimit:") - memory_bytes("Committed_AS:")) / 3 * 2,
		   MAP_PRIVATE);
}

/* As a heap does that grows in steps, none of which is refused. */
static void outgrow_memory(void)
{
	set_sysctl("vm.overcommit_memory", "1");
	map_buffer((memory_bytes("MemTotal:") + memory_bytes("SwapTotal:")) * 2, MAP_PRIVATE);
	set_sysctl("vm.overcommit_memory", "0");
}

static struct ibv_mr *pin_huge_pages(int sharing)
{
	map_buffer(HUGE_PAGES * huge_page_bytes(), sharing | MAP_HUGETLB);
	return rdma_register(memset(buffer, 1, buffer_size), buffer_size);
}

static void pin_whole_pool(void)
{
	set_sysctl("vm.nr_hugepages", text_of("%d", HUGE_PAGES));
	pin_huge_pages(MAP_PRIVATE);
}

static void hide_buffer(void)
{
	must(!madvise(buffer, buffer_size, MADV_DONTFORK));
}

static void fill_cgroup_and_nproc(void)
{
	fill_cgroup();
	lower_nproc();
}

static const struct limit {
	const char *name, *cause;
	int error;
	void (*impose)(void);
	const char *fix;		/* words of the fix that lift follows */
	void (*lift)(void);
} limits[] = {
	{ "nproc", "fork.nproc", EAGAIN, lower_nproc, "ulimit -u", raise_nproc },
	{ "cgroup", "fork.cgroup-pids", EAGAIN, fill_cgroup, "of " INNER ",", raise_cgroup },
	{ "ancestor", "fork.cgroup-pids", EAGAIN, fill_ancestor, "of " OUTER ",", raise_ancestor },
	{ "strict", "fork.overcommit", ENOMEM, commit_most, "MADV_DONTFORK", hide_buffer },
	{ "heuristic", "fork.overcommit", ENOMEM, outgrow_memory, "MADV_DONTFORK", hide_buffer },
	{ "hugetlb", "fork.pinned-hugetlb", ENOMEM, pin_whole_pool, "MADV_DONTFORK", hide_buffer },
	{ "both", "fork.nproc", EAGAIN, fill_cgroup_and_nproc, "ulimit -u", NULL },
};

static const struct limit *limit_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (!strcmp(limits[i].name, name))
			return &limits[i];
	fail("no limit is named %s", name);
}

SCENARIO(meet_limit)
{
	const struct limit *limit = limit_named(arg);

	limit->impose();
	hold();
	make_every_call(limit->error);
	hold();
	if (limit->lift) {
		limit->lift();
		make_every_call(0);
	}
}

static struct command *ask_why(const struct command *scenario)
{
	return why_pid(scenario->pid);
}

static struct command *ask_check(const struct command *scenario)
{
	return vmpin("check", "--json", text_of("%d", scenario->pid));
}

/* The first finding, once all are seen to be errors of that cause, and to count every failure. */
static json_t *all_blame(const struct command *why, const char *cause, size_t failures)
{
	size_t i, counted = 0;
	json_t *finding;

	json_array_foreach(json_at(why->json, "findings"), i, finding) {
		must(!strcmp(text_at(finding, "cause"), cause));
		must(!strcmp(text_at(finding, "severity"), "error"));
		counted += number_at(finding, "count");
	}
	must(counted == failures);
	return find_finding(why, cause, ANY_PID);
}

/* Gives the finding as it was while the limit held, and leaves the scenario ended. */
static json_t *take_three_steps(const char *name, struct command **scenario)
{
	const struct limit *limit = limit_named(name);
	struct command *check;
	json_t *finding;

	*scenario = start_scenario(meet_limit, .arg = name);
	check = ask_check(*scenario);
	must(count_alarms(check) == 1 && find_finding(check, limit->cause, (*scenario)->pid));
	resume_scenario(*scenario);
	finding = all_blame(ask_why(*scenario), limit->cause, calls_refused_with(limit->error));
	must(!strcmp(text_at(finding, "evidence.errno"), strerrorname_np(limit->error)));
	must(strstr(text_at(finding, "fix"), limit->fix));
	must(!command_wait(*scenario)->status);
	return finding;
}

#define REQUIRE_NODE() do {	\
	REQUIRE_MODULE();	\
	REQUIRE_DISPOSABLE();	\
} while (0)

TEST(nproc)
{
	struct command *scenario, *why;
	json_t *finding;

	REQUIRE_NODE();
	finding = take_three_steps("nproc", &scenario);
	EXPECT_EQ(1, number_at(finding, "evidence.RLIMIT_NPROC"));
	EXPECT_LE(1, number_at(finding, "evidence.user_threads"));
	why = ask_why(scenario);
	all_blame(why, "fork.nproc", ARRAY_SIZE(calls));
	EXPECT_CONTAINS(why->out, "vfork failed");
	EXPECT_CONTAINS(why->out, "thread creation failed");
}

SCENARIO(raise_nproc_inside_container)
{
	lower_nproc();
	must(!unshare(CLONE_NEWUSER));
	raise_nproc();
	truth("errno", by_clone());
}

TEST(nproc_of_the_maker_of_a_user_namespace)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_NODE();
	scenario = run_unwatched(raise_nproc_inside_container);
	REQUIRE(truth_of(scenario, "errno"), "this kernel has one count for each user");
	finding = all_blame(ask_why(scenario), "fork.nproc", 1);
	EXPECT_EQ(1, number_at(finding, "evidence.RLIMIT_NPROC"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "before the container starts");
}

TEST(cgroup_even_once_removed)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_NODE();
	finding = take_three_steps("cgroup", &scenario);
	EXPECT_EQ(1, number_at(finding, "evidence.now.pids.max"));
	remove_cgroups();
	finding = all_blame(ask_why(scenario), "fork.cgroup-pids", ARRAY_SIZE(calls));
	EXPECT_STREQ(INNER, text_at(finding, "evidence.cgroup"));
	EXPECT_EQ(1, number_at(finding, "evidence.pids.current"));
	EXPECT_TRUE(json_is_null(json_at(finding, "evidence.now.pids.max")));
}

TEST(ancestor_of_the_cgroup)
{
	struct command *scenario;

	REQUIRE_NODE();
	EXPECT_STREQ(OUTER, text_at(take_three_steps("ancestor", &scenario), "evidence.cgroup"));
	remove_cgroups();
}

SCENARIO(clone_into_full_cgroup)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD };

	enter_cgroup("max", "0");
	file_write(CGROUPS "/cgroup.procs", "0");
	args.cgroup = open(CGROUPS INNER, O_PATH);
	must(reap(syscall(SYS_clone3, &args, sizeof(args))) == EAGAIN);
}

TEST(the_callers_cgroup_is_not_blamed_for_another)
{
	json_t *finding;

	REQUIRE_NODE();
	REQUIRE(kernel_has_call(SYS_clone3), "needs clone3");
	finding = all_blame(ask_why(run_unwatched(clone_into_full_cgroup)), "fork.cgroup-pids", 1);
	EXPECT_TRUE(mentions(finding, "CLONE_INTO_CGROUP"));
	EXPECT_EQ(NULL, json_at(finding, "evidence.cgroup"));
	remove_cgroups();
}

TEST(the_next_limit_is_mentioned)
{
	struct command *scenario;

	REQUIRE_NODE();
	EXPECT_STREQ("fork.cgroup-pids",
		     text_at(take_three_steps("both", &scenario), "evidence.next"));
	remove_cgroups();
}

TEST(strict_overcommit_even_once_relaxed)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_NODE();
	finding = take_three_steps("strict", &scenario);
	EXPECT_EQ(2, number_at(finding, "evidence.now.vm.overcommit_memory"));
	EXPECT_LT(number_at(finding, "evidence.now.CommitLimit"),
		  number_at(finding, "evidence.charge") +
		  number_at(finding, "evidence.Committed_AS"));
	set_sysctl("vm.overcommit_memory", "0");
	finding = all_blame(ask_why(scenario), "fork.overcommit", COPYING_CALLS);
	EXPECT_TRUE(mentions(finding, "inferred"));
}

TEST(heuristic_overcommit)
{
	struct command *scenario;

	REQUIRE_NODE();
	EXPECT_TRUE(mentions(take_three_steps("heuristic", &scenario), "memory and swap together"));
}

static bool fork_copies_pinned_huge_pages(void)
{
	return strstr(run_command("rdma", "system")->out, "copy-on-fork on");
}

TEST(pinned_huge_pages)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_NODE();
	REQUIRE_RDMA();
	REQUIRE(fork_copies_pinned_huge_pages(), "this kernel shares them with the child");
	finding = take_three_steps("hugetlb", &scenario);
	EXPECT_EQ(HUGE_PAGES, number_at(finding, "evidence.pinned_huge_pages"));
	EXPECT_EQ(0, number_at(finding, "evidence.now.HugePages_Free"));
}

SCENARIO(write_after_fork)
{
	struct ibv_mr *region = pin_huge_pages(*arg ? MAP_SHARED : MAP_PRIVATE);

	hold();
	fork_sleeper(NULL);
	buffer[0] = 2;
	rdma_write(region, 1, "\3", 1);
	truth("arrived", buffer[1] == 3);
}

TEST(copy_on_write_of_pinned_pages)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_NODE();
	REQUIRE_RDMA();
	set_sysctl("vm.nr_hugepages", text_of("%d", 3 * HUGE_PAGES));
	scenario = start_scenario(write_after_fork);
	finding = find_finding(ask_check(scenario), "fork.cow-pinned", scenario->pid);
	ASSERT_EQ(!finding, truth_of(command_wait(scenario), "arrived"));
	if (finding) {
		EXPECT_CONTAINS(text_at(finding, "fix"), "MAP_SHARED");
		EXPECT_TRUE(truth_of(run_unwatched(write_after_fork, .arg = "shared"), "arrived"));
	}
}

static int byte_in_child(const char *address)
{
	pid_t child = fork();

	if (!child)
		_exit(*address);
	return wait_for(child);
}

SCENARIO(wipe_page)
{
	char *page = map_pages(1);

	must(!madvise(page, PAGE_BYTES, MADV_WIPEONFORK));
	rdma_register(page, PAGE_BYTES);
	truth("page", page);
	hold();
	must(byte_in_child(page) == 0);
	must(!madvise(page, PAGE_BYTES, MADV_KEEPONFORK));
	must(byte_in_child(page) == 1);
}

TEST(wipe_on_fork)
{
	struct command *scenario;
	json_t *finding;

	REQUIRE_MODULE();
	REQUIRE_RDMA();
	scenario = start_scenario(wipe_page);
	finding = find_finding(ask_check(scenario), "fork.wipeonfork", scenario->pid);
	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("warning", text_at(finding, "severity"));
	EXPECT_EQ(truth_of(scenario, "page"), number_at(finding, "address"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "MADV_KEEPONFORK");
	EXPECT_EQ(0, command_wait(scenario)->status);
}

/* Below the threads that any node has. */
static const char *lowest_value(const char *path)
{
	return strcmp(path, PID_MAX) ? "20" : "301";
}

/* Nothing can be started meanwhile, so the scenario itself puts the setting back. */
SCENARIO(exhaust_node)
{
	const char *before = file_read(arg);
	pid_t child;

	file_write(arg, lowest_value(arg));
	/* Zombies take the last free pids. */
	do {
		child = fork();
		if (!child)
			_exit(0);
	} while (child > 0);
	make_every_call(EAGAIN);
	file_write(arg, before);
	make_every_call(0);
}

SCENARIO(check_exhausted_node)
{
	file_write(arg, lowest_value(arg));
	execl(vmpin_path(), "vmpin", "check", "--json", text_of("%d", getppid()), NULL);
	fail("cannot run vmpin");
}

static void expect_node_limit(struct __test_metadata *_metadata, const char *path,
			      const char *setting)
{
	const char *before = file_read(path);
	struct command *check;
	json_t *finding;

	REQUIRE_NODE();
	set_node_file(path, before);
	check = run_unwatched(check_exhausted_node, .arg = path);
	file_write(path, before);
	finding = find_finding(check, "fork.thread-limit", getpid());
	ASSERT_NE(NULL, finding);
	EXPECT_STREQ(setting, text_at(finding, "evidence.limit"));

	finding = all_blame(ask_why(run_unwatched(exhaust_node, .arg = path)), "fork.thread-limit",
			    ARRAY_SIZE(calls) + 1);
	EXPECT_STREQ(setting, text_at(finding, "evidence.limit"));
	EXPECT_CONTAINS(text_at(finding, "fix"), text_of("sysctl %s=", setting));
	EXPECT_TRUE(json_is_true(json_at(finding, "needs_administrator")));
	EXPECT_TRUE(mentions(finding, "raised since"));
}

TEST(threads_max)
{
	expect_node_limit(_metadata, THREADS_MAX, "kernel.threads-max");
}

TEST(pid_max)
{
	expect_node_limit(_metadata, PID_MAX, "kernel.pid_max");
	/* The pids have wrapped, and later cases would get those that are on record. */
	if (node_is_disposable() && !access(LAST_PID, W_OK))
		file_write(LAST_PID, text_of("%d", getpid() + PIDS_SKIPPED));
}

SCENARIO(outlive_pid_namespace)
{
	must(!unshare(CLONE_NEWPID) && !by_clone());
	must(by_clone() == ENOMEM);
}

TEST(unknown_says_what_was_ruled_out)
{
	json_t *finding;

	REQUIRE_MODULE();
	REQUIRE_ROOT();
	finding = all_blame(ask_why(run_unwatched(outlive_pid_namespace)), "fork.unknown", 1);
	EXPECT_TRUE(mentions(json_at(finding, "evidence.ruled_out"), "the commit limit"));
	EXPECT_TRUE(mentions(finding, "pid namespace"));
}

SCENARIO(fork_under_filter)
{
	/* As container runtimes do; the C library then falls back on clone. */
	filter_call(SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
	must(!by_thread());
	filter_call(SYS_clone, SECCOMP_RET_ERRNO | EPERM);
	must(by_clone() == EPERM);
}

TEST(seccomp)
{
	REQUIRE_MODULE();
	EXPECT_TRUE(mentions(all_blame(run_scenario(fork_under_filter), "fork.seccomp", 1),
			     "answered clone with EPERM"));
}

TEST_HARNESS_MAIN
