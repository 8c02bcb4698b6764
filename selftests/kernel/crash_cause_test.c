// SPDX-License-Identifier: GPL-2.0
/* The crashes that have a cause of their own: crash.preload, crash.heap, crash.bus and crash.oom. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/provoke.h"
#include "lib/test.h"

#define TABLE_BYTES 2000UL
#define SMALL_CGROUP "/sys/fs/cgroup/vmpin-small"

static pid_t in_child(const char *name, void (*act)(void), int number)
{
	pid_t child = fork();

	if (!child) {
		act();
		_exit(0);
	}
	must(wait_for(child) == 128 + number);
	truth(name, child);
	return child;
}

static json_t *finding_of(const struct command *run, const char *cause, const char *name)
{
	return find_finding(run, cause, (pid_t)truth_of(run, name));
}

static char *library(const char *name)
{
	return selftests_path(text_of("programs/lib%s.so", name));
}

SCENARIO(allocate)
{
	truth("pid", getpid());
	free(calloc(1, 1));
	free(malloc(1));
	hold();
}

SCENARIO(allocate_under_preload)
{
	must(!setenv("LD_PRELOAD", arg, 1));
	execl("/proc/self/exe", "allocate", "--scenario", "allocate", "", NULL);
	fail("cannot run again: %m");
}

TEST(preload_shows_the_loop_once_and_the_fix_cures_it)
{
	REQUIRE_MODULE();
	const char *both = text_of("%s:%s", library("io_tracer"), library("memory_hooks"));
	struct command *run = run_scenario(allocate_under_preload, .arg = both);
	json_t *finding = find_finding(run, "crash.preload", ANY_PID);
	json_t *loop = json_at(finding, "evidence.loop");

	EXPECT_EQ(1, count_alarms(run));
	ASSERT_NE(NULL, finding);
	EXPECT_EQ(2, json_array_size(loop));
	EXPECT_TRUE(mentions(loop, "\"access\"") && mentions(loop, "\"calloc\""));
	EXPECT_EQ(2, json_array_size(json_at(finding, "evidence.contested")));
	EXPECT_CONTAINS(text_at(finding, "explanation.0"), "libio_tracer.so replaces access");
	EXPECT_CONTAINS(text_at(finding, "explanation.0"), "libmemory_hooks.so replaces calloc");
	EXPECT_STREQ(both, text_at(finding, "evidence.LD_PRELOAD"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "LD_PRELOAD");

	EXPECT_EQ(0, run_unwatched(allocate_under_preload, .arg = library("memory_hooks"))->status);
}

TEST(preload_names_a_crash_in_dlsym)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(allocate_under_preload, .arg = library("lazy_malloc"));
	json_t *finding = find_finding(run, "crash.preload", ANY_PID);

	EXPECT_EQ(1, count_alarms(run));
	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("malloc", text_at(finding, "evidence.contested.0.symbol"));
	EXPECT_STREQ(library("lazy_malloc"), text_at(finding, "evidence.contested.0.objects.0"));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.stack"), "\"dlsym\""));
}

static int build_tree(int depth)
{
	return depth < 0 || !calloc(1, 1) ? 0 : 1 + build_tree(depth + 1);
}

SCENARIO(recurse)
{
	build_tree(0);
}

SCENARIO(recurse_under_preload)
{
	set_limit(RLIMIT_STACK, MIB);
	must(!setenv("LD_PRELOAD", library("memory_hooks"), 1));
	execl("/proc/self/exe", "recurse", "--scenario", "recurse", "", NULL);
	fail("cannot run again: %m");
}

TEST(plain_recursion_is_not_blamed_on_a_preload)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(recurse_under_preload);
	json_t *finding = find_finding(run, "crash.fault", ANY_PID);

	EXPECT_EQ(1, count_alarms(run));
	EXPECT_STREQ("build_tree", text_at(finding, "evidence.loop.0.function"));
	EXPECT_CONTAINS(text_at(finding, "what"), "build_tree");
}

TEST(check_lists_who_replaces_the_allocator)
{
	const char *both = text_of("%s:%s", library("memory_hooks"), library("solver"));
	struct command *job = start_scenario(allocate_under_preload, .arg = both);
	struct command *check = vmpin("check", "--json", text_of("%d", job->pid));

	EXPECT_EQ(0, check->status);
	EXPECT_EQ(1, json_array_size(json_at(check->json, "interposers")));
	EXPECT_STREQ(library("memory_hooks"), text_at(check->json, "interposers.0.object"));
	EXPECT_STREQ("calloc", text_at(check->json, "interposers.0.symbols.0"));
	EXPECT_CONTAINS(vmpin("check", text_of("%d", job->pid))->out, "libmemory_hooks.so");
}

static char *overrun_table(void)
{
	volatile size_t written = TABLE_BYTES + 40;

	return memset(malloc(TABLE_BYTES), 0x7f, written);
}

static void grow_table(void)
{
	free(realloc(overrun_table(), 4 * TABLE_BYTES));
}

static void drop_table(void)
{
	free(overrun_table());
}

static void drop_twice(void)
{
	char *volatile name = malloc(24);

	free(name);
	free(name); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void exit_as_if_aborted(int number)
{
	_exit(128 + number);
}

static void grow_under_raising_handler(void)
{
	const struct sigaction action = { .sa_handler = raise_again, .sa_flags = SA_NODEFER };

	must(!sigaction(SIGABRT, &action, NULL));
	grow_table();
}

static void grow_under_exiting_handler(void)
{
	signal(SIGABRT, exit_as_if_aborted);
	grow_table();
}

static void grow_beside_pin(void)
{
	must(pin_anyhow(malloc(64), 64) >= 0);
	grow_table();
}

static const struct damage {
	const char *name;
	void (*act)(void);
	const char *allocator, *caller;
	unsigned long pins;
} damages[] = {
	{ "realloc", grow_table, "realloc", "grow_table", 0 },
	{ "free", drop_table, "free", "drop_table", 0 },
	{ "twice", drop_twice, "free", "drop_twice", 0 },
	{ "raised", grow_under_raising_handler, "realloc", "grow_table", 0 },
	{ "exited", grow_under_exiting_handler, "realloc", "grow_table", 0 },
	{ "pinned", grow_beside_pin, "realloc", "grow_table", 1 },
	{}
};

SCENARIO(damage_heap)
{
	for (const struct damage *damage = damages; damage->name; damage++)
		in_child(damage->name, damage->act, SIGABRT);
}

TEST(heap_names_the_allocator_its_caller_and_the_pins)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(damage_heap);
	size_t count = 0;

	for (const struct damage *damage = damages; damage->name; damage++, count++) {
		json_t *finding = finding_of(run, "crash.heap", damage->name);

		ASSERT_NE(NULL, finding)
			TH_LOG("damage: %s", damage->name);
		EXPECT_STREQ(damage->allocator, text_at(finding, "evidence.allocator"));
		EXPECT_CONTAINS(text_at(finding, "what"), damage->caller);
		EXPECT_EQ(damage->pins, number_at(finding, "evidence.pins_on_heap"));
		EXPECT_EQ(!damage->pins, mentions(finding, "No pin or fork hole touched"));
		EXPECT_TRUE(mentions(finding, "happened earlier"));
	}
	EXPECT_EQ(count, count_alarms(run));
}

static json_t *heap_finding_of(const char *program)
{
	const char *answer = scratch_path("answer");
	struct command *run = command_start(ARGS(vmpin_path(), "run", "--output", answer, program));

	run->json_path = (char *)answer;
	return find_finding(command_wait(run), "crash.heap", ANY_PID);
}

static json_t *first_frame_in(const json_t *finding, const char *object)
{
	json_t *frame;
	size_t i;

	json_array_foreach(json_at(finding, "evidence.stack"), i, frame)
		if (!strcmp(text_at(frame, "object"), object))
			return frame;
	fail("no frame is in %s", object);
}

TEST(heap_gives_stripped_frames_an_offset_that_addr2line_resolves)
{
	REQUIRE_MODULE();
	REQUIRE(!access("/usr/bin/addr2line", X_OK), "needs binutils");
	const char *whole = selftests_path("programs/overrun"), *bare = scratch_path("stripped");
	json_t *frame;

	ASSERT_EQ(0, run_command("strip", "-o", bare, whole)->status);
	frame = first_frame_in(heap_finding_of(bare), bare);
	EXPECT_EQ(NULL, json_at(frame, "function"));
	EXPECT_CONTAINS(run_command("readelf", "-n", whole)->out, text_at(frame, "build_id"));
	EXPECT_CONTAINS(run_command("addr2line", "-fe", whole, text_at(frame, "offset"))->out,
			"grow_table");
}

TEST(heap_of_a_32_bit_process)
{
	REQUIRE_MODULE();
	const char *program = selftests_path("programs/overrun_32");

	REQUIRE(!access(program, X_OK), "needs a 32-bit compiler");
	json_t *finding = heap_finding_of(program);

	EXPECT_STREQ("realloc", text_at(finding, "evidence.allocator"));
	EXPECT_STREQ("grow_table", text_at(first_frame_in(finding, program), "function"));
}

static volatile char *map_file(const char *path, size_t size, int *fd)
{
	char *start;

	*fd = open(path, O_RDWR | O_CREAT, 0600);
	must(*fd >= 0 && !ftruncate(*fd, (off_t)size));
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	must(start != MAP_FAILED);
	return start;
}

static void touch_truncated(void)
{
	int fd;
	volatile char *data = map_file("/dev/shm/truncated", 4 * PAGE_BYTES, &fd);

	must(!ftruncate(fd, 100));
	truth("past_end", data + 2 * PAGE_BYTES);
	data[2 * PAGE_BYTES] = 1;
}

/* MPI libraries unlink a segment once it is mapped, and catch SIGBUS. */
static void fill_segment(void)
{
	int fd;
	volatile char *data = map_file("/dev/shm/segment", 2 * MIB, &fd);

	must(!unlink("/dev/shm/segment") && !close(fd));
	signal(SIGBUS, raise_again);
	truth("past_room", data + MIB);
	for (size_t at = 0; at < 2 * MIB; at += PAGE_BYTES)
		data[at] = 1;
}

static void touch_huge_page(void)
{
	volatile char *data = mmap(NULL, 1, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1, 0);

	must(data != MAP_FAILED);
	*data = 1;
}

SCENARIO(lack_pages)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("shm", "/dev/shm", "tmpfs", 0, "size=1m"));
	in_child("truncated", touch_truncated, SIGBUS);
	in_child("full", fill_segment, SIGBUS);
	in_child("huge", touch_huge_page, SIGBUS);
}

TEST(bus_tells_a_short_file_a_full_tmpfs_and_no_huge_page_apart)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	set_sysctl("vm.nr_hugepages", "0");
	struct command *run = run_scenario(lack_pages);
	json_t *finding = finding_of(run, "crash.bus", "truncated");

	EXPECT_EQ(3, count_alarms(run));
	EXPECT_STREQ("file truncated", text_at(finding, "evidence.reason"));
	EXPECT_EQ(truth_of(run, "past_end"), number_at(finding, "address"));
	EXPECT_EQ(100, number_at(finding, "evidence.file_size"));
	EXPECT_EQ(2 * PAGE_BYTES, number_at(finding, "evidence.file_offset"));

	finding = finding_of(run, "crash.bus", "full");
	EXPECT_STREQ("file system full", text_at(finding, "evidence.reason"));
	EXPECT_EQ(truth_of(run, "past_room"), number_at(finding, "address"));
	EXPECT_EQ(MIB, number_at(finding, "evidence.file_system_size"));
	EXPECT_CONTAINS(text_at(finding, "evidence.mapping.path"), "/dev/shm/segment");

	finding = finding_of(run, "crash.bus", "huge");
	EXPECT_STREQ("no huge page", text_at(finding, "evidence.reason"));
}

static void pin_then_grow(void)
{
	must(pin_anyhow(map_pages(4 * MIB / PAGE_BYTES), 4 * MIB) >= 0);
	for (;;)
		must(mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static void outgrow_cgroup(void)
{
	file_write(SMALL_CGROUP "/cgroup.procs", "0");
	pin_then_grow();
}

static void outgrow_node(void)
{
	file_write("/proc/self/oom_score_adj", "1000");
	pin_then_grow();
}

SCENARIO(run_out_of_memory)
{
	in_child("pid", *arg ? outgrow_node : outgrow_cgroup, SIGKILL);
}

TEST(oom_names_the_cgroup_its_limit_and_what_was_pinned)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct command *run;
	json_t *finding;

	file_write("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	ASSERT_EQ(0, mkdir(SMALL_CGROUP, 0755));
	file_write(SMALL_CGROUP "/memory.max", "24M");
	run = run_scenario(run_out_of_memory);
	EXPECT_EQ(0, rmdir(SMALL_CGROUP));

	finding = finding_of(run, "crash.oom", "pid");
	EXPECT_EQ(1, count_alarms(run));
	EXPECT_STREQ("/vmpin-small", text_at(finding, "evidence.cgroup"));
	EXPECT_EQ(24 * MIB, number_at(finding, "evidence.memory.max"));
	EXPECT_EQ(4 * MIB, number_at(finding, "evidence.pinned"));
}

TEST(oom_of_the_whole_node)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	REQUIRE_SLOW();
	struct command *run = run_scenario(run_out_of_memory, .arg = "node");
	json_t *finding = finding_of(run, "crash.oom", "pid");

	EXPECT_STREQ("node", text_at(finding, "evidence.scope"));
	EXPECT_EQ(4 * MIB, number_at(finding, "evidence.pinned"));
}

TEST_HARNESS_MAIN
