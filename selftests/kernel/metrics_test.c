// SPDX-License-Identifier: GPL-2.0
/* The counters of "status --format prometheus" never fall while the module stays loaded. */
#include <sys/stat.h>

#include "lib/provoke.h"
#include "lib/reload.h"
#include "lib/test.h"

#define FLOOD 4000
#define SCRAPERS 3
#define SCRAPE vmpin_path(), "status", "--format", "prometheus"
#define FAULTS "vmpin_failures_total{cause=\"crash.fault\"} "

static unsigned long value_of(const struct command *scrape, const char *series)
{
	const char *line = strstr(scrape->out, text_of("\n%s", series));

	must(!scrape->status && line);
	return strtoul(line + 1 + strlen(series), NULL, 10);
}

static void must_not_fall(const struct command *before, const struct command *after)
{
	char *rest = strdup(before->out);

	while (rest) {
		char *line = strsep(&rest, "\n");

		if (*line == '#' || !strstr(line, "_total"))
			continue;
		strrchr(line, ' ')[1] = '\0';
		if (value_of(after, line) < value_of(before, line))
			fail("%shas fallen", line);
	}
}

SCENARIO(crash)
{
	exit(*(volatile int *)24); /* NOLINT(clang-analyzer-core.NullDereference) */
}

SCENARIO(flood)
{
	char byte;

	for (unsigned long page = 0; page < FLOOD; page++)
		must(read_process(getpid(), (void *)(page * PAGE_BYTES), &byte, 1) == -EFAULT);
}

static void evict_between_scrapes(void)
{
	struct command *before, *after, *scrapers[SCRAPERS];
	pid_t crashed;

	run_unwatched(crash);
	must(value_of(run_command(SCRAPE), FAULTS));
	module_reload_with("evidence_mib=1");
	crashed = run_unwatched(crash)->pid;
	before = run_command(SCRAPE);
	must(value_of(before, FAULTS) == 1);

	must(!run_unwatched(flood)->status);
	must(!find_finding(why_pid(crashed), ANY_CAUSE, crashed));
	after = run_command(SCRAPE);
	must_not_fall(before, after);

	run_unwatched(crash);
	for (int i = 0; i < SCRAPERS; i++)
		scrapers[i] = command_start(ARGS(SCRAPE));
	for (int i = 0; i < SCRAPERS; i++) {
		must(value_of(command_wait(scrapers[i]), FAULTS) == 2);
		must_not_fall(after, scrapers[i]);
	}
}

TEST(counters_outlast_eviction_and_start_again_at_a_load)
{
	REQUIRE_RELOAD_EVEN_IF_BRIEF();
	EXPECT_TRUE(run_and_reload(evict_between_scrapes));
}

static void must_leave_out(const char *reason)
{
	struct command *scrape = run_command(SCRAPE);

	must(value_of(scrape, "vmpin_module_loaded ") && strstr(scrape->out, "vmpin_stale_bytes"));
	must(!strstr(scrape->out, "vmpin_failures_total"));
	must(strstr(scrape->err, "vmpin_failures_total is left out") && strstr(scrape->err, reason));
}

TEST(a_user_needs_a_folder_of_their_own)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	const char *home = scratch_path("home"), *taken = scratch_path("vmpin");
	unsigned long before;

	must(!mkdir(taken, 0755) && !chown(taken, OTHER_USER_ID, OTHER_USER_ID));
	become_user(USER_ID);
	must(!unsetenv("HOME") && !unsetenv("XDG_STATE_HOME"));
	must_leave_out("set HOME");

	must(!setenv("HOME", home, 1));
	before = value_of(run_command(SCRAPE), FAULTS);
	run_unwatched(crash);
	EXPECT_EQ(before + 1, value_of(run_command(SCRAPE), FAULTS));
	EXPECT_EQ(0, access(text_of("%s/.local/state/vmpin", home), W_OK));

	must(!setenv("XDG_STATE_HOME", scratch_path(""), 1));
	must_leave_out("only you can write");
}

TEST_HARNESS_MAIN
