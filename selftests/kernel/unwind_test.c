// SPDX-License-Identifier: GPL-2.0
/* The steps of unwinding that each CPU takes in its own way, from the module's capture onwards. */
#include <time.h>

#include "lib/test.h"

/* More numbers than the module keeps words of a stack. */
#define NUMBERS 4096

static int *volatile nowhere;
static void (*volatile no_function)(void);

static void store(void)
{
	*nowhere = 1;
}

static void store_below_numbers(void)
{
	volatile double numbers[NUMBERS];

	for (int i = 0; i < NUMBERS; i++)
		numbers[i] = 1 / (i + 3.3);
	store();
	must(numbers[0] > 0);
}

static void give_up(int number)
{
	abort();
}

static void go_wrong(const char *how)
{
	if (!strcmp(how, "handler"))
		signal(SIGSEGV, give_up);
	if (!strcmp(how, "call"))
		no_function();
	if (!strcmp(how, "vdso"))
		clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)(nowhere + 2));
	if (!strcmp(how, "numbers"))
		store_below_numbers();
	store();
}

SCENARIO(crash)
{
	go_wrong(arg);
}

FIXTURE(stack) {
};

FIXTURE_VARIANT(stack) {
	const char *how;
};

FIXTURE_VARIANT_ADD(stack, from_a_leaf) { "leaf" };
FIXTURE_VARIANT_ADD(stack, from_a_signal_handler) { "handler" };
FIXTURE_VARIANT_ADD(stack, from_a_null_call) { "call" };
FIXTURE_VARIANT_ADD(stack, from_the_vdso) { "vdso" };
FIXTURE_VARIANT_ADD(stack, past_a_frame_of_numbers) { "numbers" };

FIXTURE_SETUP(stack)
{
}

FIXTURE_TEARDOWN(stack)
{
}

TEST_F(stack, reaches_main)
{
	REQUIRE_MODULE();
	struct command *run = run_scenario(crash, .arg = variant->how);
	json_t *finding = find_finding(run, "crash.fault", ANY_PID);

	ASSERT_NE(NULL, finding);
	EXPECT_TRUE(mentions(finding, "\"go_wrong\""));
	EXPECT_TRUE(mentions(finding, "\"main\""));
}

TEST_HARNESS_MAIN
