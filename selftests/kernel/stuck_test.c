// SPDX-License-Identifier: GPL-2.0
/* mm.lock-stuck, and that nothing of vmpin's hangs on a node where ps does. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "lib/provoke.h"
#include "lib/reload.h"
#include "lib/tape.h"
#include "lib/test.h"

#define FOR_EVER_MS 600000
#define POLL_MICROSECONDS 20000
#define STUCK_PROCESSES 8

static void await_queued(pid_t pid, const char *function)
{
	await_sleep_in(pid, function);
	while (!strstr(file_read(text_of("/proc/%d/status", pid)), "State:\tD"))
		usleep(POLL_MICROSECONDS);
}

/* As ps does. */
static pid_t read_command_line_of(pid_t target)
{
	pid_t reader = fork();

	if (!reader)
		_exit(!*file_read(text_of("/proc/%d/cmdline", target)));
	await_queued(reader, "cmdline_read");
	return reader;
}

static pid_t read_memory_of(pid_t target, unsigned long address)
{
	pid_t reader = fork();
	char byte;

	if (!reader) {
		int memory = open(text_of("/proc/%d/mem", target), O_RDONLY);

		_exit(pread(memory, &byte, 1, (off_t)address) != 1);
	}
	return reader;
}

static bool is_listed(const json_t *list, pid_t pid)
{
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry)
		if (number_at(entry, "pid") == pid)
			return true;
	return false;
}

SCENARIO(map_file_then_more)
{
	truth("data", mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, open(arg, O_RDONLY), 0));
	hold();
	map_pages(1);
}

TEST(names_the_reader_that_waits_for_a_dead_file_server)
{
	REQUIRE_MODULE();
	REQUIRE_TAPE();
	struct tape tape = tape_mount("/etc/passwd");
	struct command *job = start_scenario(map_file_then_more, .arg = tape.file), *check;
	pid_t profiler, ps;
	json_t *finding;

	tape_stop(&tape);
	profiler = read_memory_of(job->pid, truth_of(job, "data"));
	tape_await_request(&tape);
	ASSERT_EQ(1, write(job->input, "", 1));
	await_queued(job->pid, "vm_mmap_pgoff");
	ps = read_command_line_of(job->pid);

	check = vmpin("check", "--json");
	finding = find_finding(check, "mm.lock-stuck", job->pid);
	EXPECT_EQ(1, check->status);
	EXPECT_EQ(1, count_findings(check, "mm.lock-stuck", ANY_PID));
	EXPECT_EQ(profiler, number_at(finding, "evidence.holder.pid"));
	EXPECT_TRUE(json_is_true(json_at(finding, "evidence.holder_is_guess")));
	EXPECT_TRUE(mentions(json_at(finding, "evidence.holder.kernel_stack"), "filemap_fault"));
	EXPECT_STREQ(tape.mount_point, text_at(finding, "evidence.suspect_mounts.0.mount_point"));
	EXPECT_STREQ(tape.file, text_at(finding, "evidence.suspect_mounts.0.open_files.0"));
	EXPECT_TRUE(is_listed(json_at(finding, "evidence.queued"), job->pid));
	EXPECT_TRUE(is_listed(json_at(finding, "evidence.queued"), ps));
	EXPECT_CONTAINS(text_at(finding, "fix"), tape.mount_point);

	tape_resume(&tape);
	EXPECT_EQ(0, wait_for(ps));
	EXPECT_EQ(0, command_wait(job)->status);
}

static pid_t start_stuck(void (*prepare)(void))
{
	pid_t child = fork();

	if (!child) {
		must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
		prepare();
		fixture_hold_mmap_lock(FOR_EVER_MS);
		_exit(0);
	}
	await_sleep_in(child, "[" VMPIN_FIXTURE_NAME "]");
	return child;
}

static void *touch_slowly(void *pages)
{
	for (volatile char *page = pages; ; page += PAGE_BYTES) {
		*page = 1;
		usleep(POLL_MICROSECONDS);
	}
	return NULL;
}

/* Under per-VMA locks it goes on faulting, which must not pass for the holder's progress. */
static void start_toucher(void)
{
	size_t size = FOR_EVER_MS * 1000UL / POLL_MICROSECONDS * PAGE_BYTES;
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);
	pthread_t thread;

	must(pages != MAP_FAILED);
	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	must(!pthread_create(&thread, NULL, touch_slowly, (void *)pages));
	while (!pages[PAGE_BYTES])
		usleep(POLL_MICROSECONDS);
}

TEST(names_the_writer_and_its_module)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	pid_t stuck = start_stuck(start_toucher), ps = read_command_line_of(stuck);
	struct command *check = vmpin("check", "--json", text_of("%d", stuck));
	json_t *finding = find_finding(check, "mm.lock-stuck", stuck);

	EXPECT_EQ(stuck, number_at(finding, "evidence.holder.tid"));
	EXPECT_TRUE(json_is_false(json_at(finding, "evidence.holder_is_guess")));
	EXPECT_STREQ(VMPIN_FIXTURE_NAME, text_at(finding, "evidence.module"));
	EXPECT_TRUE(is_listed(json_at(finding, "evidence.queued"), ps));

	EXPECT_CONTAINS(text_at(finding, "fix"), "kill -KILL");
	kill(stuck, SIGKILL);
	EXPECT_GE(1, wait_for(ps));
}

static void *hold_briefly_for_ever(void *unused)
{
	for (;;)
		fixture_hold_mmap_lock(50);
	return NULL;
}

/* With two writers, one always holds the lock and the other waits for it. */
SCENARIO(keep_the_lock_busy)
{
	pthread_t thread;

	fixture_hold_mmap_lock(1);
	truth("hold", 1);
	must(!pthread_create(&thread, NULL, hold_briefly_for_ever, NULL));
	hold_briefly_for_ever(NULL);
}

TEST(a_busy_lock_is_not_stuck)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	struct command *job = start_scenario(keep_the_lock_busy), *check;

	await_sleep_in(job->pid, "[" VMPIN_FIXTURE_NAME "]");
	check = vmpin("check", "--json", text_of("%d", job->pid));
	EXPECT_EQ(0, count_alarms(check));
	EXPECT_EQ(check->status ? 2 : 0, check->status);
	EXPECT_EQ(check->status == 2, mentions(check->json, "mmap lock busy"));
}

static void pin_a_page(void)
{
	must(pin_anyhow(map_pages(1), PAGE_BYTES) >= 0);
}

/* Newer kernels leave root's io_uring buffers out of VmPin, so procfs needs another reason. */
static void pin_and_hide_a_page(void)
{
	pin_a_page();
	must(!madvise(map_pages(1), PAGE_BYTES, MADV_DONTFORK));
}

static void expect_skipped(struct __test_metadata *_metadata, struct command *command,
			   const pid_t stuck[STUCK_PROCESSES])
{
	const json_t *skipped = json_at(command_wait(command)->json, "coverage.unreadable");

	for (int i = 0; i < STUCK_PROCESSES; i++)
		EXPECT_TRUE(is_listed(skipped, stuck[i]));
}

#define start_vmpin(...) command_start(ARGS(vmpin_path(), __VA_ARGS__))

TEST(every_command_answers_and_names_those_skipped)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	pid_t stuck[STUCK_PROCESSES], healthy;

	for (int i = 0; i < STUCK_PROCESSES; i++)
		stuck[i] = start_stuck(pin_a_page);
	healthy = fork_sleeper(pin_and_hide_a_page);

	const char *pid = text_of("%d", stuck[0]);
	struct command *check = start_vmpin("check", "--json"), *ps = start_vmpin("ps", "--json");
	struct command *pins = start_vmpin("pins", "--json");
	struct command *procfs = start_vmpin("ps", "--json", "--source", "procfs");
	struct command *refused[] = {
		start_vmpin("maps", "--pinned", pid), start_vmpin("addr", pid, "0x10"), NULL
	};

	expect_skipped(_metadata, check, stuck);
	EXPECT_EQ(STUCK_PROCESSES, count_findings(check, "mm.lock-stuck", ANY_PID));
	expect_skipped(_metadata, ps, stuck);
	EXPECT_TRUE(is_listed(json_at(ps->json, "processes"), healthy));
	expect_skipped(_metadata, procfs, stuck);
	EXPECT_TRUE(is_listed(json_at(procfs->json, "processes"), healthy));
	expect_skipped(_metadata, pins, stuck);
	EXPECT_TRUE(is_listed(json_at(pins->json, "pins"), healthy));
	for (struct command **command = refused; *command; command++) {
		EXPECT_EQ(2, command_wait(*command)->status);
		EXPECT_CONTAINS((*command)->err, text_of("process %s is stuck", pid));
	}
	EXPECT_EQ(0, vmpin("maps", text_of("%d", healthy))->status);
	EXPECT_EQ(0, vmpin("status")->status);
	EXPECT_EQ(0, vmpin("why", "--pid", pid)->status);
	EXPECT_EQ(0, vmpin("run", "--check", "10ms", "--", "sleep", "0.1")->status);
	EXPECT_CONTAINS(vmpin("report", check->out_path)->out, "mm.lock-stuck");

	struct command *watch = start_vmpin("watch");

	while (!strstr(file_read(watch->err_path), "watching"))
		usleep(10000);
	ASSERT_EQ(0, kill(watch->pid, SIGTERM));
	EXPECT_EQ(0, command_wait(watch)->status);
}

TEST(every_debugfs_file_answers)
{
	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	pid_t stuck = start_stuck(pin_a_page), healthy = fork_sleeper(pin_a_page);
	const char *processes = file_read(DEBUGFS "processes"), *pins = file_read(DEBUGFS "pins");
	const char *line = strstr(processes, text_of("\n%d ", stuck));
	char byte;

	ASSERT_NE(NULL, line);
	EXPECT_CONTAINS(strndup(line, strcspn(line + 1, "\n") + 1), " locked");
	EXPECT_CONTAINS(processes, text_of("\n%d ", healthy));
	EXPECT_CONTAINS(pins, text_of("\n%d ", stuck));
	EXPECT_CONTAINS(pins, text_of("\n%d ", healthy));
	EXPECT_CONTAINS(file_read(DEBUGFS "status"), "feature");
	EXPECT_CONTAINS(file_read(DEBUGFS "events"), "# time");

	file_write(DEBUGFS "pid", text_of("%d", stuck));
	for (const char *const *name = ARGS("maps", "pinned"); *name; name++) {
		int fd = open(text_of(DEBUGFS "%s", *name), O_RDONLY);

		while (read(fd, &byte, 1) == 1)
			errno = 0;
		EXPECT_EQ(EBUSY, errno);
		close(fd);
	}
}

static void examine_the_node(void)
{
	must(count_findings(vmpin("check", "--json"), "mm.lock-stuck", ANY_PID) == 1);
}

TEST(the_module_unloads_and_loads_beside_a_stuck_process)
{
	REQUIRE_RELOAD();
	REQUIRE_FIXTURE();
	pid_t stuck = start_stuck(pin_a_page);

	EXPECT_TRUE(run_and_reload(examine_the_node));
	EXPECT_NE(NULL, find_finding(vmpin("check", "--json"), "mm.lock-stuck", stuck));
}

TEST_HARNESS_MAIN
