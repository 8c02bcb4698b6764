// SPDX-License-Identifier: GPL-2.0
/* fork.dontcopy and ptrace.dontcopy, and the crashes that only look like them. */
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

#include "lib/provoke.h"
#include "lib/test.h"

#define MANY_MAPPINGS 20000
#define SEGFAULT (128 + SIGSEGV)
#define BUFFER_BYTES 256

/* Runs the statement in a child, and checks how that ends. */
#define IN_CHILD(status, statement) do {	\
	pid_t _child = fork();			\
						\
	if (!_child) {				\
		statement;			\
		_exit(0);			\
	}					\
	must(wait_for(_child) == (status));	\
} while (0)

static char *hide_pages(size_t count)
{
	char *pages = map_pages(count);

	truth("mark_line", __LINE__ + 1);
	must(!madvise(pages, count * PAGE_BYTES, MADV_DONTFORK));
	truth("marker", getpid());
	return pages;
}

static void touch(char *address)
{
	truth("pid", getpid());
	truth("address", address);
	truth("touch_line", __LINE__ + 1);
	*(volatile char *)address = 1;
}

static json_t *frame_of(const json_t *finding, const char *stack, const char *function)
{
	json_t *frame;
	size_t i;

	json_array_foreach(json_at(finding, stack), i, frame)
		if (!strcmp(json_string_value(json_at(frame, "function")) ?: "", function))
			return frame;
	fail("%s lacks %s", stack, function);
}

/* The run must have this one alarm, about the process and address that the scenario gave. */
static json_t *sole_error(const struct command *run, const char *cause)
{
	json_t *finding = find_finding(run, cause, (pid_t)truth_of(run, "pid"));

	must(!run->status && finding && count_alarms(run) == 1);
	must(!strcmp(text_at(finding, "severity"), "error"));
	must(number_at(finding, "address") == truth_of(run, "address"));
	return finding;
}

static json_t *sole_hole_error(const struct command *run, const char *cause)
{
	json_t *finding = sole_error(run, cause);

	must(number_at(finding, "evidence.hole.parent.pid") == truth_of(run, "marker"));
	frame_of(finding, "evidence.hole.mark_stack", "hide_pages");
	return finding;
}

SCENARIO(child_touches)
{
	char *pages = hide_pages(2);

	IN_CHILD(SEGFAULT, touch(pages + PAGE_BYTES + 5));
}

TEST(names_both_lines_without_frame_pointers)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(child_touches);
	json_t *finding = sole_hole_error(run, "fork.dontcopy");
	json_t *mark = frame_of(finding, "evidence.hole.mark_stack", "hide_pages");

	EXPECT_EQ(truth_of(run, "mark_line"), number_at(mark, "line"));
	EXPECT_CONTAINS(text_at(mark, "file"), "dontcopy_test.c");
	frame_of(finding, "evidence.hole.mark_stack", "main");
	frame_of(finding, "evidence.stack", "child_touches");
	EXPECT_EQ(2 * PAGE_BYTES, number_at(finding, "evidence.hole.end") -
				  number_at(finding, "evidence.hole.start"));
	EXPECT_CONTAINS(text_at(finding, "what"),
			text_of("touch (dontcopy_test.c:%lu)", truth_of(run, "touch_line")));
	EXPECT_CONTAINS(text_at(finding, "fix"), "MADV_DOFORK");
	EXPECT_CONTAINS(run->err, "[fork.dontcopy]");
}

static void register_halo(void *buffer)
{
	rdma_register(buffer, BUFFER_BYTES);
}

SCENARIO(child_touches_neighbour)
{
	char *page = aligned_alloc(PAGE_BYTES, PAGE_BYTES);

	if (*arg)
		must(!ibv_fork_init());
	register_halo(page + BUFFER_BYTES);
	IN_CHILD(*arg ? SEGFAULT : 0, touch(page));
}

TEST(names_the_registration_and_its_cure)
{
	REQUIRE_MODULE();
	REQUIRE_FORK_SAFE_MODE();
	struct command *run = run_scenario(child_touches_neighbour, .arg = "fork-safe");
	json_t *finding = sole_error(run, "fork.dontcopy");

	frame_of(finding, "evidence.hole.registrations.0.stack", "register_halo");
	EXPECT_EQ(BUFFER_BYTES, number_at(finding, "evidence.hole.registrations.0.length"));
	EXPECT_EQ(PAGE_BYTES - BUFFER_BYTES, number_at(finding, "evidence.hole.bystander_bytes"));
	EXPECT_CONTAINS(text_at(finding, "fix"), "ibv_fork_init()");
	EXPECT_FALSE(mentions(json_at(finding, "fix"), "UCX"));
	EXPECT_CONTAINS(run->err, "registered, 256 bytes");
	EXPECT_EQ(0, count_alarms(run_scenario(child_touches_neighbour)));
}

SCENARIO(keeps_losing_children)
{
	char *page = hide_pages(1);

	hold();
	for (int i = 0; i < 3; i++)
		IN_CHILD(SEGFAULT, touch(page + i));
	hold();
}

TEST(check_tells_a_parent_of_its_dead_children)
{
	REQUIRE_MODULE();
	struct command *parent = start_scenario(keeps_losing_children);
	const char *pid = text_of("%d", parent->pid);

	EXPECT_EQ(0, vmpin("check", pid)->status);
	resume_scenario(parent);
	struct command *check = vmpin("check", "--json", pid);
	json_t *finding = find_finding(check, "fork.dontcopy", parent->pid);

	ASSERT_EQ(1, check->status);
	EXPECT_EQ(1, count_findings(check, "fork.dontcopy", ANY_PID));
	EXPECT_STREQ("error", text_at(finding, "severity"));
	EXPECT_EQ(3, number_at(finding, "evidence.children"));
	EXPECT_EQ(truth_of(parent, "pid"), number_at(finding, "evidence.latest_child.pid"));
	frame_of(finding, "evidence.stack", "touch");
	frame_of(finding, "evidence.hole.mark_stack", "hide_pages");
	EXPECT_CONTAINS(vmpin("check", pid)->out, "3 children have failed");
	EXPECT_EQ(0, count_findings(vmpin("check", "--json", text_of("%d", fork_sleeper(NULL))),
				    "fork.dontcopy", ANY_PID));
}

static char settings[1 << 17];

SCENARIO(child_touches_variable)
{
	char *middle = settings + sizeof(settings) / 2;

	must(!ibv_fork_init());
	register_halo(middle - (size_t)middle % PAGE_BYTES + BUFFER_BYTES);
	IN_CHILD(SEGFAULT, touch(middle - (size_t)middle % PAGE_BYTES));
}

TEST(names_the_variable_that_was_lost)
{
	REQUIRE_MODULE();
	REQUIRE_FORK_SAFE_MODE();
	json_t *finding = sole_error(run_scenario(child_touches_variable), "fork.dontcopy");

	EXPECT_STREQ("settings", text_at(finding, "evidence.hole.bystander_variables.0.name"));
	EXPECT_CONTAINS(text_at(finding, "explanation.0"), "other data bytes");
}

SCENARIO(parent_moves_hidden_page)
{
	char *page = mremap(hide_pages(1), PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			    map_pages(1));

	must(page != MAP_FAILED);
	IN_CHILD(SEGFAULT, touch(page));
}

TEST(the_flag_moves_with_mremap)
{
	REQUIRE_MODULE();
	sole_error(run_scenario(parent_moves_hidden_page), "fork.dontcopy");
}

static void spawn_toucher(char *address)
{
	IN_CHILD(SEGFAULT, touch(address));
}

SCENARIO(grandchild_touches)
{
	char *page = hide_pages(1);

	IN_CHILD(0, spawn_toucher(page));
}

TEST(a_hole_passes_to_grandchildren)
{
	REQUIRE_MODULE();
	json_t *finding = sole_hole_error(run_scenario(grandchild_touches), "fork.dontcopy");

	EXPECT_CONTAINS(text_at(finding, "explanation.0"), "ancestor");
}

static void touch_when_orphaned(char *address)
{
	pid_t parent = getpid();

	if (fork())
		return;
	while (getppid() == parent)
		usleep(1000);
	touch(address);
}

SCENARIO(orphan_touches)
{
	char *page = hide_pages(1), byte;
	int alive[2];

	must(!pipe(alive));
	IN_CHILD(0, must(setsid() > 0); touch_when_orphaned(page));
	close(alive[1]);
	must(!read(alive[0], &byte, 1));
}

TEST(an_orphan_still_belongs_to_the_job)
{
	REQUIRE_MODULE();
	sole_hole_error(run_scenario(orphan_touches), "fork.dontcopy");
}

SCENARIO(touch_address)
{
	touch((char *)strtoul(arg, NULL, 0));
}

SCENARIO(child_execs)
{
	/* Far from all that a new program maps. */
	char *page = mmap((void *)(1UL << 33), PAGE_BYTES, PROT_READ,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	IN_CHILD(SEGFAULT, execl("/proc/self/exe", "child", "--scenario", "touch_address",
				 text_of("%p", page), NULL));
}

TEST(exec_ends_a_hole)
{
	REQUIRE_MODULE();
	sole_error(run_scenario(child_execs), "crash.fault");
}

SCENARIO(parent_undoes_half)
{
	char *pages = hide_pages(2);

	must(!madvise(pages, PAGE_BYTES, MADV_DOFORK));
	IN_CHILD(0, touch(pages));
	IN_CHILD(SEGFAULT, touch(pages + PAGE_BYTES));
}

TEST(dofork_erases_its_part_of_a_mark)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(parent_undoes_half);

	EXPECT_EQ(truth_of(run, "address"),
		  number_at(sole_hole_error(run, "fork.dontcopy"), "evidence.hole.start"));
}

static void reuse_and_touch(char *page, const char *how)
{
	must(mmap(page, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	     page);
	if (!strcmp(how, "unmap"))
		must(!munmap(page, PAGE_BYTES));
	touch(strcmp(how, "beside") ? page : page + PAGE_BYTES);
}

SCENARIO(child_reuses_hole)
{
	char *pages = hide_pages(2);

	IN_CHILD(SEGFAULT, reuse_and_touch(pages, arg));
}

TEST(a_hole_ends_only_where_the_child_maps_over_it)
{
	REQUIRE_MODULE();
	sole_error(run_scenario(child_reuses_hole, .arg = "keep"), "crash.fault");
	sole_error(run_scenario(child_reuses_hole, .arg = "unmap"), "crash.fault");
	sole_hole_error(run_scenario(child_reuses_hole, .arg = "beside"), "fork.dontcopy");
}

SCENARIO(child_touches_past_hole)
{
	char *pages = hide_pages(2);

	must(!munmap(pages + PAGE_BYTES, PAGE_BYTES));
	IN_CHILD(SEGFAULT, touch(pages + PAGE_BYTES));
}

TEST(the_byte_past_a_hole_is_an_ordinary_fault)
{
	REQUIRE_MODULE();
	sole_error(run_scenario(child_touches_past_hole), "crash.fault");
}

static sigjmp_buf recovery;

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void give_up(int number)
{
	abort();
}

static void swallow(int number)
{
	siglongjmp(recovery, 1);
}

static void touch_with_handler(char *address, void (*handler)(int))
{
	signal(SIGSEGV, handler);
	for (volatile int i = 0; i < (handler == swallow ? 3 : 1); i++)
		if (!sigsetjmp(recovery, 1))
			touch(address);
}

SCENARIO(child_handles_fault)
{
	char *page = hide_pages(1);

	if (!strcmp(arg, "raise"))
		IN_CHILD(SEGFAULT, touch_with_handler(page, raise_again));
	else if (!strcmp(arg, "abort"))
		IN_CHILD(128 + SIGABRT, touch_with_handler(page, give_up));
	else
		IN_CHILD(0, touch_with_handler(page, swallow));
}

TEST(a_fault_and_the_death_in_its_handler_are_one_finding)
{
	REQUIRE_MODULE();
	sole_hole_error(run_scenario(child_handles_fault, .arg = "raise"), "fork.dontcopy");
	sole_hole_error(run_scenario(child_handles_fault, .arg = "abort"), "fork.dontcopy");
}

TEST(swallowed_faults_are_counted)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(child_handles_fault, .arg = "swallow");

	EXPECT_EQ(3, number_at(sole_hole_error(run, "fork.dontcopy"), "count"));
}

/*
 * In a chroot, a mark's stack is left to the module's worker, which needs the mmap lock. The scenario
 * runs ahead of the worker to take that lock first, and holds it again to fork its many mappings.
 */
SCENARIO(lock_is_taken_after_the_mark)
{
	char *many = map_pages(MANY_MAPPINGS), *page = map_pages(1);

	for (size_t i = 0; i < MANY_MAPPINGS; i += 2)
		must(!mprotect(many + i * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	fixture_hold_mmap_lock(0);
	must(!chroot(scratch_path("")));
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	fixture_hold_mmap_lock(200);
	must(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	IN_CHILD(SEGFAULT, touch(page));
}

TEST(a_marks_stack_survives_a_long_hold_of_the_lock)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	json_t *finding = sole_error(run_scenario(lock_is_taken_after_the_mark), "fork.dontcopy");

	EXPECT_NE(NULL, frame_of(finding, "evidence.hole.mark_stack", "main"));
}

static void pass_to_kernel(char *address, const char *call)
{
	int file = memfd_create("checkpoint", 0);

	truth("pid", getpid());
	truth("address", address);
	if (!strcmp(call, "write"))
		must(write(file, address, 1) < 0 && errno == EFAULT);
	else
		must(execl("/bin/true", "true", address, NULL) < 0 && errno == EFAULT);
}

SCENARIO(child_passes_hole)
{
	char *page = hide_pages(1);

	IN_CHILD(0, pass_to_kernel(page, arg));
}

TEST(efault_from_a_hole_is_explained)
{
	REQUIRE_MODULE();
	json_t *written = sole_hole_error(run_scenario(child_passes_hole, .arg = "write"),
					  "fork.dontcopy");
	json_t *executed = sole_hole_error(run_scenario(child_passes_hole, .arg = "execve"),
					   "fork.dontcopy");

	EXPECT_CONTAINS(text_at(written, "what"), "write got EFAULT");
	EXPECT_CONTAINS(text_at(executed, "what"), "execve got EFAULT");
}

SCENARIO(child_loses_stack)
{
	char frame[4 * PAGE_BYTES], target;
	char *page = frame + PAGE_BYTES + -(size_t)frame % PAGE_BYTES;
	char *volatile *pointer = (char **)page;

	*pointer = &target;
	must(!ibv_fork_init());
	register_halo(page + BUFFER_BYTES);
	IN_CHILD(SEGFAULT, touch(*pointer));
}

/* The stack grows back into its hole, so the child reads a null pointer and faults elsewhere. */
TEST(a_registered_stack_buffer_is_blamed)
{
	REQUIRE_MODULE();
	REQUIRE_FORK_SAFE_MODE();
	struct command *run = run_scenario(child_loses_stack);
	json_t *finding = find_finding(run, "fork.dontcopy", (pid_t)truth_of(run, "pid"));

	ASSERT_NE(NULL, finding);
	EXPECT_EQ(1, count_alarms(run));
	frame_of(finding, "evidence.hole.registrations.0.stack", "register_halo");
}

TEST(a_32_bit_child_has_holes)
{
	const char *program = selftests_path("programs/hidden_page_32");

	REQUIRE_MODULE();
	REQUIRE(!access(program, X_OK), "needs 32-bit programs");
	char *answer = scratch_path("answer");
	struct command *run = vmpin("run", "--output", answer, program);

	run->json = json_load_file(answer, 0, NULL);
	sole_error(run, "fork.dontcopy");
}

static void peek(pid_t child, char *address, bool writing)
{
	must(!ptrace(PTRACE_ATTACH, child, NULL, NULL) && waitpid(child, NULL, 0) == child);
	must(ptrace(writing ? PTRACE_POKEDATA : PTRACE_PEEKDATA, child, address, NULL) == -1);
}

static void read_mem(pid_t child, char *address)
{
	int file = open(text_of("/proc/%d/mem", child), O_RDONLY);
	char byte;

	must(file >= 0 && pread(file, &byte, 1, (off_t)address) < 0 && errno == EIO);
}

SCENARIO(parent_reads_child)
{
	char *address = hide_pages(1) + 8, byte;
	pid_t child = fork_sleeper(NULL);

	truth("pid", getpid());
	truth("target", child);
	truth("address", address);
	if (!strcmp(arg, "process_vm_readv"))
		must(read_process(child, address, &byte, 1) == -EFAULT);
	else if (!strcmp(arg, "mem"))
		read_mem(child, address);
	else
		peek(child, address, !strcmp(arg, "PTRACE_POKE"));
}

TEST(every_way_to_reach_a_hole_is_explained)
{
	static const char *const calls[] = {
		"PTRACE_PEEK", "PTRACE_POKE", "mem", "process_vm_readv"
	};

	REQUIRE_MODULE();
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct command *run = run_scenario(parent_reads_child, .arg = calls[i]);
		json_t *finding = sole_hole_error(run, "ptrace.dontcopy");

		EXPECT_EQ(truth_of(run, "target"), number_at(finding, "evidence.target.pid"));
		EXPECT_CONTAINS(text_at(finding, "evidence.call"), calls[i]);
	}
}

SCENARIO(parent_reads_into_hole)
{
	char *pages = hide_pages(2), bytes[16];

	must(!madvise(pages, PAGE_BYTES, MADV_DOFORK));
	truth("pid", getpid());
	truth("address", pages + PAGE_BYTES);
	must(read_process(fork_sleeper(NULL), pages + PAGE_BYTES - 8, bytes, sizeof(bytes)) == 8);
}

TEST(a_short_read_names_the_first_missing_byte)
{
	REQUIRE_MODULE();
	sole_hole_error(run_scenario(parent_reads_into_hole), "ptrace.dontcopy");
}

SCENARIO(gdb_reads_child)
{
	char *address = hide_pages(1);
	pid_t child = fork_sleeper(NULL);
	struct command *gdb = run_command("gdb", "-nx", "-batch", "--readnever",
					  "-iex", "set auto-solib-add off",
					  "-p", text_of("%d", child), "-ex", text_of("x/x %p", address));

	must(strstr(gdb->err, "Cannot access memory"));
	truth("pid", gdb->pid);
	truth("address", address);
}

TEST(gdb_gets_one_finding)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	REQUIRE(!access("/usr/bin/gdb", X_OK), "needs gdb");
	sole_hole_error(run_scenario(gdb_reads_child), "ptrace.dontcopy");
}

static void read_parent_into(char *address)
{
	truth("pid", getpid());
	truth("address", address);
	must(read_process(getppid(), settings, address, 1) == -EFAULT);
}

SCENARIO(child_reads_into_own_hole)
{
	char *page = hide_pages(1);

	IN_CHILD(0, read_parent_into(page));
}

TEST(a_hole_on_the_readers_side_is_not_the_targets_fault)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	sole_hole_error(run_scenario(child_reads_into_own_hole), "fork.dontcopy");
}

TEST_HARNESS_MAIN
