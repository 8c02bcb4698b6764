// SPDX-License-Identifier: GPL-2.0
/* The procfs source, on real child processes. */
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "source/node.h"
#include "source/procfs.h"
#include "source/procfs/task.h"

#include "lib/test.h"

#define MANY_MAPPINGS 5000

static int read_one(pid_t pid, unsigned int parts, struct process *process)
{
	int error;

	*process = (struct process){ .actor.pid = pid };
	procfs_read(process, &error, 1, parts);
	return error;
}

static uint32_t facts_of(pid_t tracer, pid_t target)
{
	struct access access;

	must(!procfs_read_access(tracer, target, &access));
	return access.facts;
}

static bool sees_all(void)
{
	struct task_status status;

	must(!task_read_status(getpid(), &status));
	return has_capability(&status.creds, CAP_SYS_PTRACE);
}

static uint64_t boot_ns(void)
{
	struct timespec now;

	must(!clock_gettime(CLOCK_BOOTTIME, &now));
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void take_odd_name(void)
{
	must(!prctl(PR_SET_NAME, "a) Z 1\n(b"));
	set_limit(RLIMIT_MEMLOCK, 12288);
	set_limit(RLIMIT_NPROC, 77);
}

TEST(describes_a_child)
{
	uint64_t before = boot_ns() - NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	pid_t child = fork_sleeper(take_odd_name);
	uint64_t after = boot_ns();
	struct process process;

	ASSERT_EQ(0, read_one(child, 0, &process));
	EXPECT_STREQ("a) Z 1\n(b", process.actor.comm);
	EXPECT_STREQ("a) Z 1\n(b", procfs_read_comm(child));
	EXPECT_EQ(getpid(), process.actor.ppid);
	EXPECT_EQ(getuid(), process.actor.uid);
	EXPECT_TRUE(process.actor.forked);
	EXPECT_TRUE(before <= process.actor.start_time && process.actor.start_time <= after);
	EXPECT_EQ(12288, process.usage.memlock.value);
	EXPECT_EQ(child, process.usage.memlock_from);
	EXPECT_EQ(77, process.limits.nproc.value);
	EXPECT_TRUE(process.usage.vm_pin.known);
	EXPECT_FALSE(process.usage.map_count.known);
	EXPECT_EQ(NULL, process.lock);
}

TEST(finds_who_set_the_memlock_limit)
{
	struct process process;

	set_limit(RLIMIT_MEMLOCK, 20480);
	ASSERT_EQ(0, read_one(fork_sleeper(NULL), 0, &process));
	EXPECT_EQ(getpid(), process.usage.memlock_from);
}

TEST(keeps_listed_variables_of_a_large_environment)
{
	char *filler = text_of("SECRET=%100000d", 1), byte;
	char *const env[] = { filler, "PMI_RANK=3", NULL };
	struct process process;
	int output[2];
	pid_t child;

	must(!pipe(output));
	child = fork();
	if (!child) {
		dup2(output[1], STDOUT_FILENO);
		_exit(execle("/bin/sh", "sh", "-c", "echo; kill -STOP $$", NULL, env));
	}
	must(read(output[0], &byte, 1) == 1);
	ASSERT_EQ(0, read_one(child, 0, &process));
	EXPECT_FALSE(process.actor.forked);
	ASSERT_EQ(sizeof("PMI_RANK=3"), process.actor.env.size);
	EXPECT_STREQ("3", actor_getenv(&process.actor, "PMI_RANK"));
}

TEST(maps_have_flags_and_raw_names)
{
	char *path = scratch_path("two\nlines"), *hidden = map_pages(3), *code;
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	const struct mapping *mapping;
	struct process process;

	code = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
	must(code != MAP_FAILED && !unlink(path));
	must(!madvise(hidden, 3 * PAGE_BYTES, MADV_DONTFORK));
	ASSERT_EQ(0, read_one(getpid(), PROCFS_MAPS, &process));

	mapping = mappings_find(&process.maps, (uintptr_t)code);
	ASSERT_NE(NULL, mapping);
	EXPECT_CONTAINS(mapping->name, "/two\nlines (deleted)");
	EXPECT_EQ(3 * PAGE_BYTES, process.totals.hidden_bytes.value);
	EXPECT_EQ(1, process.totals.hidden_ranges.value);
	EXPECT_EQ(process.maps.count, process.usage.map_count.value);
	EXPECT_EQ(getpid(), process.image.pid);
	EXPECT_NE(NULL, mappings_find(&process.image.code, (uintptr_t)read_one));
	EXPECT_EQ(NULL, mappings_find(&process.image.code, (uintptr_t)code));
	mapping = mappings_find(&process.maps, process.usage.stack_start.value);
	ASSERT_NE(NULL, mapping);
	EXPECT_STREQ("[stack]", mapping->name);
}

TEST(totals_ranks_what_a_fork_would_charge)
{
	const size_t pages = 32 * MIB / PAGE_BYTES;
	char *third = map_pages(pages), *first = map_pages(pages + 2);
	char *hidden = map_pages(pages + 3), *second = map_pages(pages + 1);
	const struct mappings *largest;
	struct process process;

	must(!madvise(hidden, (pages + 3) * PAGE_BYTES, MADV_DONTFORK));
	ASSERT_EQ(0, read_one(getpid(), PROCFS_MAPS, &process));
	largest = &process.totals.largest;
	ASSERT_EQ(3, largest->count);
	EXPECT_EQ((uintptr_t)first, largest->items[0].start);
	EXPECT_EQ((uintptr_t)second, largest->items[1].start);
	EXPECT_EQ((uintptr_t)third, largest->items[2].start);
	EXPECT_GT(process.totals.charge.value, 96 * MIB);
}

TEST(reads_every_mapping_of_a_large_process)
{
	char *pages = map_pages(MANY_MAPPINGS);
	struct process process;

	for (size_t i = 0; i < MANY_MAPPINGS; i += 2)
		must(!mprotect(pages + i * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	ASSERT_EQ(0, read_one(fork_sleeper(NULL), PROCFS_MAPS, &process));
	EXPECT_FALSE(process.maps_changed);
	for (size_t i = 0; i < MANY_MAPPINGS; i++) {
		uintptr_t address = (uintptr_t)pages + i * PAGE_BYTES;
		const struct mapping *mapping = mappings_find(&process.maps, address);

		ASSERT_NE(NULL, mapping);
		ASSERT_EQ(i % 2, !!(mapping->flags & VMPIN_VM(WRITE)));
	}
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

TEST(a_process_outlives_its_main_thread)
{
	struct task_status status = {};
	struct process process;
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		must(!pthread_create(&thread, NULL, sleep_for_ever, NULL));
		syscall(SYS_exit, 0);
	}
	while (status.state != 'Z')
		must(!task_read_status(child, &status) && !usleep(1000));
	ASSERT_EQ(0, read_one(child, PROCFS_MAPS, &process));
	EXPECT_EQ(child, process.actor.pid);
	EXPECT_NE(NULL, mappings_find(&process.maps, (uintptr_t)read_one));
	EXPECT_NE(NULL, procfs_read_comm(child));
}

TEST(the_dead_fail_alone_and_no_child_is_left)
{
	struct process processes[2] = { { .actor.pid = fork() }, { .actor.pid = getpid() } };
	pid_t zombie = processes[0].actor.pid;
	siginfo_t end;
	int errors[2];

	if (!zombie)
		_exit(0);
	must(!waitid(P_PID, zombie, &end, WEXITED | WNOWAIT));
	procfs_read(processes, errors, 2, PROCFS_MAPS);
	EXPECT_EQ(-ESRCH, errors[0]);
	EXPECT_EQ(0, errors[1]);
	wait_for(zombie);
	EXPECT_EQ(-ESRCH, read_one(zombie, 0, processes));
	EXPECT_EQ(NULL, procfs_read_comm(zombie));
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
}

TEST(lists_all_but_the_reader)
{
	pid_t child = fork_sleeper(NULL), last = 0;
	struct pids pids = {};
	bool listed = false;

	procfs_list(&pids);
	array_for_each(pid, &pids) {
		EXPECT_TRUE(*pid > last && *pid != getpid());
		listed |= *pid == child;
		last = *pid;
	}
	EXPECT_TRUE(listed);
}

static void be_user(void)
{
	become_user(USER_ID);
}

static void be_other_user(void)
{
	become_user(OTHER_USER_ID);
}

static void be_undumpable_user(void)
{
	be_user();
	must(!prctl(PR_SET_DUMPABLE, 0));
}

static void be_user_in_namespace(void)
{
	be_user();
	unshare(CLONE_NEWUSER);
}

TEST(another_users_process_is_refused)
{
	struct process process;
	struct access access;
	pid_t other;

	REQUIRE_ROOT();
	other = fork_sleeper(be_other_user);
	be_user();
	EXPECT_EQ(-EACCES, read_one(other, 0, &process));
	EXPECT_EQ(-EACCES, procfs_read_access(getpid(), other, &access));
	EXPECT_EQ(NULL, procfs_read_comm(other));
}

TEST(access_between_users)
{
	const uint32_t alike = VMPIN_FACT_SAME_USER_NS | VMPIN_FACT_CAPS_COVER;
	const uint32_t mask = ~VMPIN_FACT_TRACER_SECCOMP;
	pid_t tracer;

	REQUIRE_ROOT();
	REQUIRE(sees_all(), "needs CAP_SYS_PTRACE");
	tracer = fork_sleeper(be_user);
	EXPECT_EQ(alike | VMPIN_FACT_SAME_IDS | VMPIN_FACT_DUMPABLE,
		  facts_of(tracer, fork_sleeper(be_user)) & mask);
	EXPECT_EQ(alike | VMPIN_FACT_DUMPABLE,
		  facts_of(tracer, fork_sleeper(be_other_user)) & mask);
	EXPECT_EQ(alike | VMPIN_FACT_SAME_IDS,
		  facts_of(tracer, fork_sleeper(be_undumpable_user)) & mask);
	EXPECT_EQ(VMPIN_FACT_SAME_USER_NS | VMPIN_FACT_DUMPABLE, facts_of(tracer, getpid()) & mask);
	EXPECT_TRUE(facts_of(getpid(), tracer) & VMPIN_FACT_CAPABLE);
}

TEST(the_owner_of_a_user_namespace_is_capable_in_it)
{
	pid_t owner, target;

	REQUIRE_ROOT();
	REQUIRE(sees_all(), "needs CAP_SYS_PTRACE");
	owner = fork_sleeper(be_user);
	target = fork_sleeper(be_user_in_namespace);
	REQUIRE(task_user_ns(target) != task_user_ns(owner), "needs user namespaces");
	EXPECT_EQ(VMPIN_FACT_CAPABLE,
		  facts_of(owner, target) & (VMPIN_FACT_CAPABLE | VMPIN_FACT_SAME_USER_NS));
	EXPECT_FALSE(facts_of(fork_sleeper(be_other_user), target) & VMPIN_FACT_CAPABLE);
	EXPECT_FALSE(facts_of(target, owner) & VMPIN_FACT_CAPABLE);
}

TEST(access_names_the_tracer)
{
	pid_t child = fork_sleeper(NULL), sibling = fork_sleeper(NULL);
	struct access access;

	REQUIRE(!ptrace(PTRACE_SEIZE, child, NULL, NULL), "needs ptrace");
	ASSERT_EQ(0, procfs_read_access(sibling, child, &access));
	EXPECT_EQ(getpid(), access.traced_by);
	EXPECT_TRUE(access.facts & VMPIN_FACT_TRACED);
	EXPECT_FALSE(access.facts & (VMPIN_FACT_TRACED_BY_PROCESS | VMPIN_FACT_DESCENDANT));
	EXPECT_TRUE(facts_of(getpid(), child) & VMPIN_FACT_TRACED_BY_PROCESS);
	EXPECT_TRUE(facts_of(getppid(), child) & VMPIN_FACT_DESCENDANT);
}

TEST(node_agrees_with_the_c_library)
{
	struct node node = {};
	struct sysinfo info;

	node_read(&node);
	must(!sysinfo(&info));
	EXPECT_EQ(PAGE_BYTES, node.page_size);
	EXPECT_EQ((uint64_t)info.totalram * info.mem_unit, node.memory.value);
	EXPECT_GT(node.pid_max.value, getpid());
	EXPECT_GT(node.threads.value, 1);
	EXPECT_TRUE(node.overcommit_memory.known && node.commit_limit.known);
	EXPECT_EQ(NULL, node_device_name(0));
}

TEST(removed_cgroups_keep_their_levels)
{
	struct pids_levels levels;

	node_read_pids_levels("/vmpin-none/job", &levels);
	ASSERT_EQ(3, levels.count);
	EXPECT_STREQ("/vmpin-none/job", levels.items[0].path);
	EXPECT_STREQ("/vmpin-none", levels.items[1].path);
	EXPECT_STREQ("/", levels.items[2].path);
	EXPECT_FALSE(levels.items[0].max.known || levels.items[0].current.known);
}

static void move_environment(void)
{
	const size_t size = 1UL << 40;
	uintptr_t at = (uintptr_t)mmap(NULL, size, PROT_READ,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct prctl_mm_map map = {
		.start_code = at, .end_code = at + 1, .start_data = at, .end_data = at,
		.start_brk = at, .brk = at, .start_stack = at, .arg_start = at, .arg_end = at + 1,
		.env_start = at, .env_end = at + size, .exe_fd = -1,
	};

	if (!prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map), 0))
		prctl(PR_SET_NAME, "moved");
}

TEST(an_environment_of_a_terabyte_is_not_read_to_its_end)
{
	pid_t child = fork_sleeper(move_environment);
	struct process process;

	if (strcmp(procfs_read_comm(child), "moved"))
		SKIP(return, "needs PR_SET_MM_MAP");
	set_limit(RLIMIT_CPU, 10);
	EXPECT_EQ(0, read_one(child, 0, &process));
}

TEST_HARNESS_MAIN
