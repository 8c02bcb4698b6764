// SPDX-License-Identifier: GPL-2.0
/* Fails the module's allocations one at a time. Needs failslab and its stack filter. */
#include <limits.h>

#include "lib/provoke.h"
#include "lib/query.h"
#include "lib/reload.h"
#include "lib/test.h"

#define FAILSLAB "/sys/kernel/debug/failslab/"
/* Deep enough to see the module above the allocator, and too shallow for what it merely calls. */
#define FRAMES "6"
#define ALL_BYTES (1L << 30)
/* Every load puts the module somewhere in here. */
#define NEIGHBOURHOOD (64 * MIB)

#define REQUIRE_FAILSLAB() do {							\
	REQUIRE_RELOAD();							\
	REQUIRE(!access(FAILSLAB "require-start", W_OK), "needs the debug kernel"); \
} while (0)

static unsigned long text_start, text_end;
/* The most allocations that a sweep fails. It spreads them over all that it sees. */
static long most_failures;

static void find_module_text(void)
{
	char *symbols = file_read("/proc/kallsyms"), *line, *rest;

	text_start = ULONG_MAX;
	while ((line = strsep(&symbols, "\n"))) {
		unsigned long address = strtoul(line, &rest, 16);

		if (!strstr(rest, "[vmpin]") || (rest[1] != 't' && rest[1] != 'T'))
			continue;
		text_start = address < text_start ? address : text_start;
		text_end = address > text_end ? address : text_end;
	}
	must(text_start < text_end);
}

static void prepare_failslab(unsigned long margin)
{
	find_module_text();
	set_node_file(FAILSLAB "times", "0");
	set_node_file(FAILSLAB "space", "0");
	set_node_file(FAILSLAB "verbose", "0");
	set_node_file(FAILSLAB "ignore-gfp-wait", "N");
	set_node_file(FAILSLAB "stacktrace-depth", FRAMES);
	set_node_file(FAILSLAB "require-start", text_of("%#lx", text_start - margin));
	set_node_file(FAILSLAB "require-end", text_of("%#lx", text_end + margin));
	set_node_file(FAILSLAB "probability", "100");
}

static long failslab_number(const char *name)
{
	return strtol(file_read(text_of(FAILSLAB "%s", name)), NULL, 10);
}

/* The allocation that reaches this many bytes fails. */
static void arm(long bytes)
{
	file_write(FAILSLAB "space", text_of("%ld", bytes));
	file_write(FAILSLAB "times", "1");
}

/* True if an allocation failed. */
static bool disarm(void)
{
	bool failed = !failslab_number("times");

	file_write(FAILSLAB "times", "0");
	return failed;
}

/*
 * A first trial measures the bytes allocated. From then on, what is left of "space" is the part
 * that the failed allocation did not get, so going backwards steps onto each allocation in turn.
 */
static void sweep(const char *name, bool (*trial)(long bytes, const void *), const void *subject)
{
	long bytes = ALL_BYTES, stride = 0, failures = 0;

	while (bytes > 0) {
		long left;

		failures += trial(bytes, subject);
		left = failslab_number("space");
		if (bytes == ALL_BYTES)
			stride = (bytes - left) / most_failures;
		else if (left < stride)
			left = stride;
		bytes -= left;
	}
	printf("# %s: failed %ld allocations\n", name, failures);
	must(failures);
}

static uint64_t losses(void)
{
	return status_number(VMPIN_STATUS_DETAILS_LOST) + status_number(VMPIN_STATUS_EVENTS_LOST);
}

/* A dump first waits for the module's worker. Returns its error. */
static int settle(struct query *query)
{
	return query_ask(query, query_request(query, VMPIN_CMD_GET_EVENTS, 1));
}

static bool provoke_and_count(long bytes, const void *subject)
{
	const struct provocation *provocation = subject;
	uint64_t before = losses();
	struct query query;
	bool failed;
	int error;

	must(query_open(&query));
	arm(bytes);
	provoke(provocation);
	error = settle(&query);
	failed = disarm();
	must(!settle(&query));
	query_close(&query);
	if (failed && error != ENOMEM && losses() == before)
		fail("%s: the loss of the allocation at byte %ld was not counted",
		     provocation->name, bytes);
	return failed && !error;
}

static void sweep_hooks(void)
{
	for (size_t i = 0; i < provocation_count; i++) {
		/* A user's first record also opens their account, and its lack loses nothing. */
		provoke(&provocations[i]);
		if (rdma_is_present() || strcmp(provocations[i].name, "register_region"))
			sweep(provocations[i].name, provoke_and_count, &provocations[i]);
	}
}

TEST(programs_do_not_notice_and_losses_are_counted)
{
	REQUIRE_FAILSLAB();
	prepare_failslab(0);
	most_failures = node_runs_slow_cases() ? ALL_BYTES : 6;
	EXPECT_TRUE(run_and_reload(sweep_hooks));
}

static pid_t target;

static void pin_and_mark(void)
{
	char *page = map_pages(1);

	must(pin_anyhow(page, PAGE_BYTES) >= 0 && !madvise(page, PAGE_BYTES, MADV_DONTFORK));
	must(madvise(page + 1, PAGE_BYTES, MADV_DONTFORK));
}

static struct nl_msg *full_request(const struct query *query, enum vmpin_cmd command)
{
	bool has_pid = command != VMPIN_CMD_GET_STATUS && command != VMPIN_CMD_LISTEN &&
		       command != VMPIN_CMD_GET_ORPHANS;
	struct nl_msg *request = query_request(query, command, has_pid ? target : 0);

	if (command == VMPIN_CMD_GET_PROCESS)
		must(!nla_put_flag(request, VMPIN_A_CENSUS));
	else if (command == VMPIN_CMD_GET_ACCESS)
		must(!nla_put_u32(request, VMPIN_A_TRACER_PID, getpid()));
	return request;
}

static bool ask_and_check(long bytes, const void *subject)
{
	struct query query;
	bool failed;
	int error;

	must(query_open(&query));
	arm(bytes);
	error = query_ask(&query, full_request(&query, *(const enum vmpin_cmd *)subject));
	failed = disarm();
	must(!error || (failed && (error == ENOMEM || query.lost)));
	query_close(&query);
	return failed;
}

static void sweep_queries(void)
{
	pin_and_mark();
	target = fork_sleeper(pin_and_mark);
	for (enum vmpin_cmd command = VMPIN_CMD_GET_STATUS; command < __VMPIN_CMD_COUNT; command++)
		if (command != VMPIN_CMD_NOTIFY)
			sweep(text_of("command %d", command), ask_and_check, &command);
}

TEST(queries_answer_or_say_enomem)
{
	REQUIRE_FAILSLAB();
	prepare_failslab(0);
	/* A query may fail wherever it likes, in the helpers that the module calls too. */
	file_write(FAILSLAB "stacktrace-depth", "16");
	most_failures = ALL_BYTES;
	EXPECT_TRUE(run_and_reload(sweep_queries));
}

static bool load_and_check(long bytes, const void *unused)
{
	bool failed;
	int error;

	arm(bytes);
	file_write("/proc/self/make-it-fail", "1");
	error = module_try_load();
	file_write("/proc/self/make-it-fail", "0");
	failed = disarm();
	must(!error || (failed && error == ENOMEM));
	must(module_is_loaded("vmpin") == !error);
	if (!error) {
		provoke(&provocations[0]);
		must(status_number(VMPIN_STATUS_PAGE_SIZE) == PAGE_BYTES);
		module_unload();
	}
	return failed;
}

static void sweep_load(void)
{
	/* Other modules lie near it, so none of this program may be left to page in. */
	must(!mlockall(MCL_CURRENT));
	module_unload();
	sweep("load", load_and_check, NULL);
}

FIXTURE(load) {};
FIXTURE_SETUP(load) {}
FIXTURE_TEARDOWN(load) {}

TEST_F_TIMEOUT(load, works_or_fails_cleanly, 1800)
{
	REQUIRE_FAILSLAB();
	prepare_failslab(NEIGHBOURHOOD);
	set_node_file(FAILSLAB "task-filter", "Y");
	most_failures = node_runs_slow_cases() ? ALL_BYTES : 2;
	EXPECT_TRUE(run_and_reload(sweep_load));
}

TEST_HARNESS_MAIN
