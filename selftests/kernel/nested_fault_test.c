// SPDX-License-Identifier: GPL-2.0
/* A fault inside a crash handler does not replace the first one. A crash after the handler does. */
#include <setjmp.h>

#include "lib/test.h"

#define FIRST_ADDRESS 24UL
#define SECOND_ADDRESS 48UL
#define SIGNAL_STACK_PAGES 32
#define DEEP_FRAME_BYTES 16384
#define RULED_OUT "Fork flags were not the cause"

/* The child's faults are in solve_step() and write_log(), at these addresses. */
static unsigned long first_address = FIRST_ADDRESS, second_address = SECOND_ADDRESS;
static sigjmp_buf recovery;

static int read_cell(unsigned long address)
{
	return *(volatile int *)address;
}

static void solve_step(void)
{
	read_cell(first_address);
}

static void write_log(void)
{
	read_cell(second_address);
}

/* A read there raises SIGBUS. Unlike a division by zero, it does so on every CPU. */
static unsigned long map_past_end_of_file(void)
{
	void *page = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	must(page != MAP_FAILED);
	return (unsigned long)page;
}

static unsigned long hide_page(void)
{
	char *page = map_pages(1);

	must(!madvise(page, PAGE_BYTES, MADV_DONTFORK));
	truth("hole", page);
	return (unsigned long)page;
}

static void handle(int number, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	const stack_t stack = {
		.ss_sp = map_pages(SIGNAL_STACK_PAGES),
		.ss_size = SIGNAL_STACK_PAGES * PAGE_BYTES,
	};

	must(!(flags & SA_ONSTACK) || !sigaltstack(&stack, NULL));
	must(!sigaction(number, &action, NULL));
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void log_crash(int number)
{
	write_log();
}

static void log_crash_once(int number)
{
	static volatile sig_atomic_t entries;

	if (entries++)
		raise_again(number);
	else
		write_log();
}

static void unblock_and_log_once(int number)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, number);
	sigprocmask(SIG_UNBLOCK, &blocked, NULL);
	log_crash_once(number);
}

static void dies_of(int number, void (*act)(void))
{
	pid_t child = fork();

	if (!child) {
		act();
		_exit(0);
	}
	must(wait_for(child) == 128 + number);
	truth("pid", child);
}

static json_t *finding_of(const struct command *run, const char *cause)
{
	return find_finding(run, cause, (pid_t)truth_of(run, "pid"));
}

static size_t count_errors(const struct command *run)
{
	size_t i, count = 0;
	json_t *finding;

	json_array_foreach(json_at(run->json, "findings"), i, finding)
		count += !strcmp(text_at(finding, "severity"), "error");
	return count;
}

#define EXPECT_FAULT(run, cause, address, caller) do {					\
	json_t *_finding = finding_of(run, cause);					\
											\
	ASSERT_NE(NULL, _finding);							\
	EXPECT_STREQ("error", text_at(_finding, "severity"));				\
	ASSERT_NE(NULL, json_at(_finding, "address"));					\
	ASSERT_EQ(address, number_at(_finding, "address"));				\
	EXPECT_STREQ("read_cell", text_at(_finding, "evidence.stack.0.function"));	\
	EXPECT_STREQ(caller, text_at(_finding, "evidence.stack.1.function"));		\
} while (0)

static const struct nesting {
	const char *name;
	void (*handler)(int number);
	int flags;
	int second_signal;
	void (*bus_handler)(int number);
} nestings[] = {
	{ "blocked", log_crash, 0, SIGSEGV, SIG_DFL },
	{ "nodefer_and_reset", log_crash, SA_NODEFER | SA_RESETHAND, SIGSEGV, SIG_DFL },
	{ "nodefer_and_raised", log_crash_once, SA_NODEFER, SIGSEGV, SIG_DFL },
	{ "nodefer_until_overflow", log_crash, SA_NODEFER, SIGSEGV, SIG_DFL },
	{ "unblocked", unblock_and_log_once, 0, SIGSEGV, SIG_DFL },
	{ "signal_stack", log_crash, SA_ONSTACK, SIGSEGV, SIG_DFL },
	{ "signal_stack_nodefer", log_crash_once, SA_ONSTACK | SA_NODEFER, SIGSEGV, SIG_DFL },
	{ "other_signal", log_crash, 0, SIGBUS, SIG_DFL },
	{ "other_signal_raised", log_crash, 0, SIGBUS, raise_again },
};

SCENARIO(fault_in_handler)
{
	const struct nesting *how = nestings;

	while (strcmp(how->name, arg) != 0)
		must(++how < nestings + ARRAY_SIZE(nestings));
	set_limit(RLIMIT_STACK, MIB);
	if (how->second_signal == SIGBUS)
		second_address = map_past_end_of_file();
	handle(SIGBUS, how->bus_handler, 0);
	handle(SIGSEGV, how->handler, how->flags);
	dies_of(how->second_signal, solve_step);
}

#define NAMED_VARIANT(fixture, variant) FIXTURE_VARIANT_ADD(fixture, variant) { #variant }

FIXTURE(nested) {};
FIXTURE_SETUP(nested) {}
FIXTURE_TEARDOWN(nested) {}

FIXTURE_VARIANT(nested) { const char *name; };
NAMED_VARIANT(nested, blocked);
NAMED_VARIANT(nested, nodefer_and_reset);
NAMED_VARIANT(nested, nodefer_and_raised);
NAMED_VARIANT(nested, nodefer_until_overflow);
NAMED_VARIANT(nested, unblocked);
NAMED_VARIANT(nested, signal_stack);
NAMED_VARIANT(nested, signal_stack_nodefer);
NAMED_VARIANT(nested, other_signal);
NAMED_VARIANT(nested, other_signal_raised);

TEST_F(nested, the_first_fault_is_the_finding)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(fault_in_handler, .arg = variant->name);

	EXPECT_EQ(1, count_alarms(run));
	EXPECT_FAULT(run, "crash.fault", FIRST_ADDRESS, "solve_step");
	EXPECT_STREQ("SIGSEGV", text_at(finding_of(run, "crash.fault"), "evidence.signal"));
}

SCENARIO(fault_in_hole_then_at_null)
{
	first_address = hide_page();
	handle(SIGSEGV, log_crash, 0);
	dies_of(SIGSEGV, solve_step);
}

TEST(a_handlers_null_pointer_does_not_clear_the_hole)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(fault_in_hole_then_at_null);

	EXPECT_EQ(1, count_errors(run));
	EXPECT_FAULT(run, "fork.dontcopy", truth_of(run, "hole"), "solve_step");
	EXPECT_FALSE(mentions(run->json, RULED_OUT));
}

SCENARIO(fault_at_null_then_in_hole)
{
	second_address = hide_page();
	handle(SIGSEGV, log_crash, 0);
	dies_of(SIGSEGV, solve_step);
}

TEST(a_handlers_fault_in_a_hole_does_not_hide_the_null_pointer)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(fault_at_null_then_in_hole);

	EXPECT_EQ(1, count_errors(run));
	EXPECT_FAULT(run, "crash.fault", FIRST_ADDRESS, "solve_step");
}

static void repair_page(int number)
{
	must(!mprotect((void *)first_address, PAGE_BYTES, PROT_READ));
}

static void jump_out(int number)
{
	siglongjmp(recovery, 1);
}

/* The unwritten array keeps what the earlier handler left on the stack, its signal frame too. */
static void write_log_from_deep(void)
{
	volatile char frame[DEEP_FRAME_BYTES];

	frame[0] = 0;
	if (!frame[0])
		write_log();
}

/* After a jump that leaves SIGSEGV blocked, the kernel calls no handler for a second SIGSEGV. */
static const struct survival {
	const char *name;
	int first_signal;
	void (*handler)(int number);
	bool restores_mask;
	void (*later_handler)(int number);
} survivals[] = {
	{ "repair", SIGSEGV, repair_page, true, SIG_DFL },
	{ "repair_then_raise", SIGSEGV, repair_page, true, raise_again },
	{ "jump", SIGSEGV, jump_out, true, SIG_DFL },
	{ "jump_then_raise", SIGSEGV, jump_out, true, raise_again },
	{ "jump_blocked", SIGSEGV, jump_out, false, SIG_DFL },
	{ "jump_blocked_then_raise", SIGBUS, jump_out, false, raise_again },
}, *survival;

static void choose_survival(const char *name)
{
	for (survival = survivals; strcmp(survival->name, name) != 0;)
		must(++survival < survivals + ARRAY_SIZE(survivals));
}

static void survive_then_crash(void)
{
	handle(survival->first_signal, survival->handler, 0);
	if (!sigsetjmp(recovery, survival->restores_mask))
		solve_step();
	handle(SIGSEGV, survival->later_handler, 0);
	write_log_from_deep();
}

SCENARIO(crash_after_handler)
{
	choose_survival(arg);
	if (survival->first_signal == SIGBUS) {
		first_address = map_past_end_of_file();
	} else {
		first_address = (unsigned long)map_pages(1);
		must(!mprotect((void *)first_address, PAGE_BYTES, PROT_NONE));
	}
	dies_of(SIGSEGV, survive_then_crash);
}

FIXTURE(survived) {};
FIXTURE_SETUP(survived) {}
FIXTURE_TEARDOWN(survived) {}

FIXTURE_VARIANT(survived) { const char *name; };
NAMED_VARIANT(survived, repair);
NAMED_VARIANT(survived, repair_then_raise);
NAMED_VARIANT(survived, jump);
NAMED_VARIANT(survived, jump_then_raise);
NAMED_VARIANT(survived, jump_blocked);
NAMED_VARIANT(survived, jump_blocked_then_raise);

TEST_F(survived, the_later_fault_is_the_finding)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(crash_after_handler, .arg = variant->name);

	EXPECT_EQ(1, count_alarms(run));
	EXPECT_FAULT(run, "crash.fault", SECOND_ADDRESS, "write_log");
}

SCENARIO(survive_hole_then_crash)
{
	choose_survival("jump");
	first_address = hide_page();
	dies_of(SIGSEGV, survive_then_crash);
}

TEST(a_crash_after_a_survived_hole_does_not_clear_fork_flags)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(survive_hole_then_crash);

	EXPECT_NE(NULL, finding_of(run, "fork.dontcopy"));
	EXPECT_NE(NULL, finding_of(run, "crash.fault"));
	EXPECT_FALSE(mentions(run->json, RULED_OUT));
}

TEST_HARNESS_MAIN
