// SPDX-License-Identifier: GPL-2.0
/* What another user or another tracing tool does on the node neither blinds vmpin nor slows others. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "lib/owner.h"
#include "lib/pins.h"
#include "lib/query.h"
#include "lib/reach.h"
#include "lib/test.h"

#define AS_OTHER "setpriv", "--reuid=4243", "--regid=4243", "--clear-groups"
#define THREAD_STACK_BYTES (256 << 10)
#define REFUSED_STATUS 3

#define KPROBE_EVENTS "/sys/kernel/tracing/kprobe_events"
#define OTHER_PROBE "vmpin_selftest/other"
#define OTHER_PROBE_SWITCH "/sys/kernel/tracing/events/" OTHER_PROBE "/enable"
#define SLOW_PROBE_ARGUMENTS 100

#define PIN_PAGES 4
#define XDP_ROUNDS 10
#define BUSY_MS 100
#define RELEASE_MS 5000
#define LINGER_MS 4000

#define REQUIRE_KPROBE_EVENTS() do {						\
	REQUIRE_DISPOSABLE();							\
	REQUIRE(!access(KPROBE_EVENTS, W_OK), "needs kprobe events in tracefs");	\
} while (0)

static long now_ms(void)
{
	struct timespec now;

	must(!clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The child makes the file @arrival, waits for a writer of the FIFO, and then fails without an exec. */
static void *spawn_slowly(void *arrival)
{
	posix_spawn_file_actions_t actions;
	pid_t child;

	must(!posix_spawn_file_actions_init(&actions));
	must(!posix_spawn_file_actions_addopen(&actions, 0, arrival, O_RDONLY | O_CREAT, 0600));
	must(!posix_spawn_file_actions_addopen(&actions, 0, "fifo", O_RDONLY, 0));
	must(posix_spawn(&child, "missing", &actions, NULL, (char *[]){ "missing", NULL },
			 environ) == ENOENT);
	return NULL;
}

/* Each caller of posix_spawn() sleeps inside the kernel's fork, until its child gets to an exec. */
SCENARIO(sleep_in_spawns)
{
	size_t count = strtoul(arg, NULL, 10);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	set_limit(RLIMIT_NPROC, RLIM_INFINITY);
	become_user(USER_ID);
	must(threads && !chdir(scratch_path("")) && !mkfifo("fifo", 0600));
	must(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, THREAD_STACK_BYTES));
	for (size_t i = 0; i < count; i++)
		must(!pthread_create(&threads[i], &small, spawn_slowly, text_of("%zu", i)));
	for (size_t i = 0; i < count; i++)
		while (access(text_of("%zu", i), F_OK))
			usleep(10000);
	hold();
	must(open("fifo", O_RDWR) >= 0);
	for (size_t i = 0; i < count; i++)
		must(!pthread_join(threads[i], NULL));
	free(threads);
}

SCENARIO(fork_past_the_limit)
{
	truth("pid", getpid());
	set_limit(RLIMIT_NPROC, 1);
	must(fork() < 0 && errno == EAGAIN);
	exit(REFUSED_STATUS);
}

FIXTURE(sleepers) {};
FIXTURE_SETUP(sleepers) {}
FIXTURE_TEARDOWN(sleepers) {}

FIXTURE_VARIANT(sleepers) { const char *count; bool slow; };
FIXTURE_VARIANT_ADD(sleepers, hundreds) { "600", false };
FIXTURE_VARIANT_ADD(sleepers, thousands) { "3000", true };

TEST_F(sleepers, do_not_hide_another_users_refused_fork)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	if (variant->slow)
		REQUIRE_SLOW();
	struct command *sleepers = start_scenario(sleep_in_spawns, .arg = variant->count);
	char *answer = scratch_path("answer");
	struct command *run = run_command(AS_OTHER, vmpin_path(), "run", "-o", answer,
					  realpath("/proc/self/exe", NULL), "--scenario",
					  "fork_past_the_limit", "");

	EXPECT_EQ(0, command_wait(sleepers)->status);
	ASSERT_EQ(REFUSED_STATUS, run->status);
	run->json = json_load_file(answer, 0, NULL);
	EXPECT_NE(NULL, find_finding(run, "fork.nproc", (pid_t)truth_of(run, "pid")));
	EXPECT_TRUE(json_is_true(json_at(run->json, "coverage.complete")));
}

static void remove_other_probe(void)
{
	if (!node_is_disposable() || access(OTHER_PROBE_SWITCH, W_OK))
		return;
	file_write(OTHER_PROBE_SWITCH, "0");
	file_append(KPROBE_EVENTS, "-:" OTHER_PROBE "\n");
}

/* @type is 'p' for a kprobe and 'r' for a kretprobe. A case that broke may have left its own. */
static void add_other_probe(char type, const char *definition)
{
	remove_other_probe();
	file_append(KPROBE_EVENTS, text_of("%c:" OTHER_PROBE " %s\n", type, definition));
	file_write(OTHER_PROBE_SWITCH, "1");
}

/* A kretprobe replaces the return address. Only newer kernels let others look the real one up. */
static bool kernel_finds_return_addresses(void)
{
	return strstr(file_read("/proc/kallsyms"), "_find_ret_addr");
}

static long recorded_bytes(void)
{
	return (long)status_number(VMPIN_STATUS_NODE_RECORDED);
}

FIXTURE(kretprobe) {};
FIXTURE_SETUP(kretprobe) {}

FIXTURE_TEARDOWN(kretprobe)
{
	remove_other_probe();
}

FIXTURE_VARIANT(kretprobe) { const char *function; uint16_t call; bool unmaps; };
FIXTURE_VARIANT_ADD(kretprobe, locked) { "pin_user_pages", VMPIN_PIN_LOCKED, false };
FIXTURE_VARIANT_ADD(kretprobe, fast) { "pin_user_pages_fast", VMPIN_PIN_FAST, false };
FIXTURE_VARIANT_ADD(kretprobe, remote) { "pin_user_pages_remote", VMPIN_PIN_REMOTE, false };
/* The page scan cannot find a pin whose buffer is unmapped. */
FIXTURE_VARIANT_ADD(kretprobe, unmapped) { "pin_user_pages_fast", VMPIN_PIN_FAST, true };

TEST_F(kretprobe, of_another_tool_hides_no_pin)
{
	const struct vmpin_fixture_style style = { .pin = variant->call };
	const size_t size = PIN_PAGES * PAGE_BYTES;
	char *pages = map_pages(PIN_PAGES);
	struct command *answer;
	long recorded;

	REQUIRE_MODULE();
	REQUIRE_FIXTURE();
	REQUIRE_KPROBE_EVENTS();
	add_other_probe('r', variant->function);
	ASSERT_EQ(0, fixture_pin_as(&style, pages, size));
	must(!variant->unmaps || !munmap(pages, size));
	answer = own_pins();

	if (!mentions(json_at(answer->json, "pins"), VMPIN_FIXTURE_NAME) &&
	    !kernel_finds_return_addresses()) {
		EXPECT_TRUE(json_is_false(json_at(answer->json, "coverage.complete")));
		EXPECT_EQ(getpid(),
			  json_integer_value(json_at(answer->json, "coverage.pins_not_all_recorded.0")));
		return;
	}
	ASSERT_EQ(1, count_pins(answer));
	EXPECT_STREQ(VMPIN_FIXTURE_NAME, text_at(pin_row(answer, pages, size), "owner"));
	recorded = recorded_bytes();
	ASSERT_EQ(0, fixture_unpin(pages));
	EXPECT_LE(size, recorded - recorded_bytes());
	EXPECT_EQ(0, count_pins(own_pins()));
}

static unsigned long pins_in_ledger(void)
{
	struct query query;
	unsigned long pins;

	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_PROCESS, getpid())));
	pins = nested_number(nested(query_item(&query, VMPIN_A_PROCESS), VMPIN_PROCESS_USAGE),
			     VMPIN_USAGE_PINS);
	query_close(&query);
	return pins;
}

/* Its many arguments make the handler take most of the time of each sysinfo(). */
static void add_slow_probe(void)
{
	const char *definition = "si_meminfo";

	for (int i = 0; i < SLOW_PROBE_ARGUMENTS; i++)
		definition = text_of("%s $comm", definition);
	add_other_probe('p', definition);
}

static void stay_in_slow_probe(void)
{
	struct sysinfo unused;

	for (long end = now_ms() + BUSY_MS; now_ms() < end;)
		for (int i = 0; i < 10; i++)
			must(!sysinfo(&unused));
}

FIXTURE(kprobe) {};
FIXTURE_SETUP(kprobe) {}

FIXTURE_TEARDOWN(kprobe)
{
	remove_other_probe();
}

/* The kernel frees the socket in a softirq. No kprobe fires while another's handler is interrupted. */
TEST_F(kprobe, of_another_tool_keeps_no_xdp_buffer_listed)
{
	struct held *buffers[XDP_ROUNDS];

	REQUIRE_OWNER(&xdp_owner);
	REQUIRE_KPROBE_EVENTS();
	for (int i = 0; i < XDP_ROUNDS; i++)
		buffers[i] = must_pin(&xdp_owner, map_pages(1), PAGE_BYTES);
	ASSERT_EQ(XDP_ROUNDS, pins_in_ledger());

	add_slow_probe();
	for (int i = 0; i < XDP_ROUNDS; i++) {
		release_pin(buffers[i]);
		stay_in_slow_probe();
	}
	remove_other_probe();
	for (long end = now_ms() + RELEASE_MS; pins_in_ledger() && now_ms() < end;)
		usleep(50000);
	EXPECT_EQ(0, pins_in_ledger());
	EXPECT_EQ(0, count_pins(own_pins()));
}

SCENARIO(read_forbidden_page)
{
	char *page = map_pages(1);

	must(!mprotect(page, PAGE_BYTES, PROT_NONE) && reach(WAY_VM_READ, getpid(), page) == EFAULT);
	truth("pid", getpid());
	truth("address", page);
}

/* Two of vmpin's own probes share this function with the other tool. */
TEST_F(kprobe, of_another_tool_hides_no_failed_transfer)
{
	struct command *run;

	REQUIRE_MODULE();
	REQUIRE_KPROBE_EVENTS();
	add_other_probe('p', "pin_user_pages_remote");
	run = run_scenario(read_forbidden_page);
	ASSERT_EQ(1, count_alarms(run));
	EXPECT_EQ(truth_of(run, "address"),
		  number_at(find_finding(run, ANY_CAUSE, truth_of(run, "pid")), "address"));
}

/* Old kernels take such a lock for each kretprobe, so the fault would be a lockup. */
TEST_F(kprobe, on_the_return_of_every_spinlock_stops_no_transfer)
{
	REQUIRE_MODULE();
	REQUIRE_KPROBE_EVENTS();
#ifdef __aarch64__
	REQUIRE(false, "arm64 refuses that probe");
#endif
	add_other_probe('r', "_raw_spin_lock_irqsave");
	EXPECT_EQ(0, reach(WAY_VM_READ, getpid(), map_pages(1)));
}

static uint64_t state_of(struct query *query, const char *name)
{
	struct nlattr *status, *feature;
	int left;

	must(!query_ask(query, query_request(query, VMPIN_CMD_GET_STATUS, 0)));
	status = query_item(query, VMPIN_A_STATUS);
	nla_for_each_nested(feature, status, left)
		if (nla_type(feature) == VMPIN_STATUS_FEATURE &&
		    !strcmp(nla_get_string(nested(feature, VMPIN_FEATURE_NAME)), name))
			return nested_number(feature, VMPIN_FEATURE_STATE);
	fail("the module has no feature %s", name);
}

/* Each switch patches the kernel's text, which interrupts every CPU of the node. */
TEST(the_listening_probes_stay_on_after_a_users_socket_closes)
{
	struct query listener, query;

	REQUIRE_MODULE();
	if (!geteuid())
		become_user(USER_ID);
	must(query_open(&listener) && query_open(&query));
	ASSERT_EQ(0, query_ask(&listener, query_request(&listener, VMPIN_CMD_LISTEN, 0)));
	ASSERT_EQ(VMPIN_FEATURE_ON, state_of(&query, "seccomp"));
	query_close(&listener);

	for (long closed = now_ms(); now_ms() < closed + LINGER_MS; usleep(100000)) {
		ASSERT_EQ(VMPIN_FEATURE_ON, state_of(&query, "seccomp"))
			TH_LOG("%ld ms after the close", now_ms() - closed);
	}
}

TEST_HARNESS_MAIN
