/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's harness, with a choice of cases and a clean-up after each. Enough for unit tests. */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <fnmatch.h>
#include <kselftest_harness.h>

#include "lib/case.h"
#include "lib/must.h"
#include "lib/node.h"
#include "lib/scenario.h"

/* Emulation on a busy host is far slower than the machines that the default of 30 s is for. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180
/* A slow run has longer cases and two guests at once, or the debug kernel's checkers. */
#define SLOW_RUN_TIMEOUT 1500

#undef TEST_HARNESS_MAIN
#define TEST_HARNESS_MAIN				\
	int main(int argc, char **argv)			\
	{						\
		harness_main(argc, argv);		\
	}

static bool is_slow_run(void)
{
	return node_runs_slow_cases() || !strcmp(getenv("VMPIN_KERNEL") ?: "", "debug");
}

static void harness_run_case(struct __fixture_metadata *fixture,
			     struct __fixture_variant_metadata *variant,
			     struct __test_metadata *test)
{
	int failures = (int)ksft_get_fail_cnt();

	test->results = mmap(NULL, sizeof(*test->results), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(test->results != MAP_FAILED);
	if (is_slow_run() && test->timeout < SLOW_RUN_TIMEOUT)
		test->timeout = SLOW_RUN_TIMEOUT;
	case_begin();
	__run_test(fixture, variant, test);
	case_end(test->pid, ksft_get_fail_cnt() > failures);
	munmap(test->results, sizeof(*test->results));
}

/* Counts, and may run, the cases whose name or FIXTURE.[VARIANT.]NAME matches the pattern. */
static unsigned int harness_visit(const char *pattern, bool run)
{
	struct __fixture_variant_metadata plain = { .name = "" };
	struct __fixture_variant_metadata *variant;
	struct __fixture_metadata *fixture;
	struct __test_metadata *test;
	unsigned int count = 0;
	char name[256];

	for (fixture = __fixture_list; fixture; fixture = fixture->next) {
		for (variant = fixture->variant ?: &plain; variant; variant = variant->next) {
			for (test = fixture->tests; test; test = test->next) {
				snprintf(name, sizeof(name), "%s.%s%s%s", fixture->name,
					 variant->name, *variant->name ? "." : "", test->name);
				if (fnmatch(pattern, test->name, 0) && fnmatch(pattern, name, 0))
					continue;
				count++;
				if (run)
					harness_run_case(fixture, variant, test);
			}
		}
	}
	return count;
}

static void __attribute__((noreturn)) harness_main(int argc, char **argv)
{
	const char *pattern = argc > 1 ? argv[1] : "*";

	scenario_dispatch(argc, argv);
	setvbuf(stdout, NULL, _IOLBF, 0);
	ksft_print_header();
	ksft_set_plan(harness_visit(pattern, false));
	harness_visit(pattern, true);
	/* Not exit(): the helpers leave their strings to the end of the process. */
	_exit(ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS);
}

#endif
