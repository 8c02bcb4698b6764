// SPDX-License-Identifier: GPL-2.0
/* Every command still answers, and rightly, at ten times the size of a large job. */
#include <liburing.h>
#include <sched.h>

#include "lib/owner.h"
#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#define CAPS		"ulimit -v 1048576 -t 1200"
#define CASE_SECONDS	3600
#define PINS_A_RING	10000
#define GIB		(1UL << 30)

/* The full sizes take half an hour under emulation, so only one kind of guest tries them. */
static size_t scaled(size_t full)
{
	const char *guest = getenv("VMPIN_KERNEL");

	return node_runs_slow_cases() && (!guest || !strcmp(guest, "6.12")) ? full : full / 100;
}

#define VMAS		scaled(1000000)
#define PINS		scaled(1000000)
#define PROCESSES	scaled(10000)

FIXTURE(scale) {};
FIXTURE_SETUP(scale) {}
FIXTURE_TEARDOWN(scale) {}

/* Shell text, in which $0 is vmpin. Each process has 1 GiB of address space and 20 minutes. */
static struct command *capped(const char *script)
{
	struct command *command;

	command = run_command("bash", "-o", "pipefail", "-c", text_of(CAPS "; %s", script),
			      vmpin_path());
	must(command->status < 2);
	return command;
}

/* These listings are too large for the test to keep. A JSON object counts as a line. */
static size_t lines_with(const char *word, const char *script)
{
	const char *counted = text_of("%s | tr '{' '\\n' | LC_ALL=C grep -cF '%s'", script, word);

	return strtoul(capped(counted)->out, NULL, 10);
}

static char *reserve(size_t size)
{
	char *area = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	must(area != MAP_FAILED);
	madvise(area, size, MADV_NOHUGEPAGE);
	return area;
}

static pid_t crash_a_child_at(const volatile char *address)
{
	pid_t child = fork();

	if (!child)
		_exit(*address);
	must(wait_for(child) == 128 + SIGSEGV);
	return child;
}

/* As fork-safe mode leaves a process that registers many small buffers. */
SCENARIO(hide_every_other_page)
{
	char *pages = reserve((VMAS + 1) * PAGE_BYTES), *last = pages + (VMAS - 1) * PAGE_BYTES;

	for (char *page = pages + PAGE_BYTES; page <= last; page += 2 * PAGE_BYTES)
		must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	truth("last", last);
	truth("early child", crash_a_child_at(pages + PAGE_BYTES));
	truth("late child", crash_a_child_at(last));
	hold();
}

TEST_F_TIMEOUT(scale, a_million_mappings, CASE_SECONDS)
{
	REQUIRE_RELOAD();
	set_sysctl("vm.max_map_count", "2000000");
	struct command *job = start_scenario(hide_every_other_page), *answer;
	pid_t early = truth_of(job, "early child"), late = truth_of(job, "late child");
	pid_t pid = job->pid;

	EXPECT_EQ(VMAS / 2, lines_with("dontcopy", text_of("$0 maps --pinned -o NOTABLE %d", pid)));
	file_write(DEBUGFS "pid", text_of("%d\n", pid));
	EXPECT_EQ(VMAS / 2, lines_with("dontcopy", "cat " DEBUGFS "maps"));
	/* A listing pauses when its buffer is full. Only a count walks on through whole slices. */
	EXPECT_EQ(1, lines_with(text_of("\"hidden\":%zu,", VMAS / 2 * PAGE_BYTES), "$0 ps --json"));

	answer = capped(text_of("$0 check --json %d", pid));
	EXPECT_NE(NULL, find_finding(answer, "fork.dontcopy", pid));
	EXPECT_GT(1000, count_findings(answer, ANY_CAUSE, pid));
	answer = capped(text_of("$0 addr %d %#lx", pid, truth_of(job, "last")));
	EXPECT_CONTAINS(answer->out, "dontcopy");

	EXPECT_EQ(1, count_findings(capped(text_of("$0 why --json --pid %d", early)),
				    "fork.dontcopy", early));
	answer = capped(text_of("$0 why --json --pid %d", late));
	EXPECT_EQ(1, count_findings(answer, "fork.dontcopy", late));
}

/* Ten thousand pages, each pinned again by every ring. The last page is then replaced. */
SCENARIO(pin_many)
{
	static struct iovec pages[PINS_A_RING];
	char *area = map_pages(PINS_A_RING);
	struct io_uring ring;

	for (size_t i = 0; i < PINS_A_RING; i++)
		pages[i] = (struct iovec){ area + i * PAGE_BYTES, PAGE_BYTES };
	for (size_t made = 0; made < PINS; made += PINS_A_RING) {
		must(!io_uring_queue_init(1, &ring, 0));
		must(!io_uring_register_buffers(&ring, pages, PINS_A_RING));
	}
	must(!madvise(pages[PINS_A_RING - 1].iov_base, PAGE_BYTES, MADV_DONTNEED));
	truth("stale", pages[PINS_A_RING - 1].iov_base);
	hold();
}

static void list_many_pins(void)
{
	struct command *job, *answer;
	json_t *finding;

	module_reload_with("state_mib=512");
	job = start_scenario(pin_many);
	must(lines_with("io_uring", text_of("$0 pins -n -o OWNER %d", job->pid)) == PINS);
	must(lines_with("io_uring", "cat " DEBUGFS "pins") == PINS);
	answer = capped(text_of("$0 pins --json --by site %d", job->pid));
	must(number_at(answer->json, "sites.0.count") == PINS);
	must(number_at(answer->json, "sites.0.stale") == PINS / PINS_A_RING);
	finding = find_finding(capped(text_of("$0 check --json %d", job->pid)), "pin.stale",
			       job->pid);
	must(finding && number_at(finding, "address") == truth_of(job, "stale"));

	must(!command_wait(job)->status);
	while (status_number(VMPIN_STATUS_STATE_BYTES) > MIB)
		sleep(1);
}

TEST_F_TIMEOUT(scale, a_million_pins, CASE_SECONDS)
{
	REQUIRE_RELOAD();
	REQUIRE_OWNER(&io_uring_owner);
	EXPECT_TRUE(run_and_reload(list_many_pins));
}

SCENARIO(many_ranks)
{
	pid_t *children = calloc(PROCESSES, sizeof(*children));
	char *page = map_pages(1);

	must(children);
	for (size_t i = 0; i < PROCESSES; i++) {
		pid_t child = fork();

		must(child >= 0);
		if (!child) {
			must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
			/* So many runnable tasks would starve RCU's thread, with any module or none. */
			must(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}));
			raise(SIGSTOP);
			abort();
		}
		must(waitpid(child, NULL, WUNTRACED) == child);
		children[i] = child;
	}
	hold();
	for (size_t i = 0; i < PROCESSES; i++)
		must(!kill(children[i], SIGCONT));
	for (size_t i = 0; i < PROCESSES; i++)
		must(wait_for(children[i]) == 128 + SIGABRT);
	free(children);
}

static void list_many_processes(void)
{
	struct command *job = start_scenario(many_ranks), *answer;
	size_t kept;

	must(lines_with("scale_test", "$0 ps") == PROCESSES);
	must(lines_with("scale_test", "$0 ps --source procfs") == PROCESSES);
	must(lines_with("scale_test", "cat " DEBUGFS "processes") == PROCESSES);
	answer = capped("$0 check --json");
	must(number_at(answer->json, "coverage.processes_examined") > PROCESSES);

	must(!command_wait(job)->status);
	kept = lines_with("\"cause\":\"crash.fault\"", "$0 why --json");
	must(kept && kept + status_number(VMPIN_STATUS_EVENTS_LOST) >= PROCESSES);
	must(status_number(VMPIN_STATUS_EVIDENCE_BYTES) <=
	     status_number(VMPIN_STATUS_EVIDENCE_LIMIT));
}

TEST_F_TIMEOUT(scale, ten_thousand_processes, CASE_SECONDS)
{
	REQUIRE_RELOAD();
	EXPECT_TRUE(run_and_reload(list_many_processes));
}

TEST_F_TIMEOUT(scale, a_sparse_terabyte, CASE_SECONDS)
{
	REQUIRE_MODULE();
	char *area = reserve(1024 * GIB), *last = area + 1023 * GIB;
	struct command *answer;

	for (char *page = area; page <= last; page += GIB)
		*page = 1;
	ASSERT_LE(0, pin_anyhow(area, 1));
	ASSERT_LE(0, pin_anyhow(last, 1));
	answer = capped(text_of("$0 maps --pinned --json %d", getpid()));
	EXPECT_EQ(2 * PAGE_BYTES, number_at(find_mapping(answer, (size_t)area), "pinned"));

	ASSERT_EQ(0, madvise(last, PAGE_BYTES, MADV_DONTNEED));
	answer = capped(text_of("$0 check --json %d", getpid()));
	EXPECT_EQ((size_t)last, number_at(find_finding(answer, "pin.stale", getpid()), "address"));
}

TEST_HARNESS_MAIN
