// SPDX-License-Identifier: GPL-2.0
/* Reading files that block. A pipe behind /proc/PID/fd does so without any privilege. */
#include <fcntl.h>

#include "source/procfs/fetch.h"

#include "lib/test.h"

#define FD		20
#define FD_FILE		"fd/20"
#define READS		300

struct answers {
	struct fetch_result results[READS];
	size_t bytes[READS];
};

static void hold_silent_pipe(void)
{
	int ends[2];

	must(!pipe(ends) && dup2(ends[0], FD) == FD);
}

static void hold_endless_file(void)
{
	must(dup2(open("/dev/urandom", O_RDONLY), FD) == FD);
}

static size_t count_bytes(void *context, size_t index, unsigned int file, struct span text,
			  bool last)
{
	((struct answers *)context)->bytes[index] += text.length;
	return text.length;
}

static void keep_result(void *context, size_t index, const struct fetch_result *result)
{
	((struct answers *)context)->results[index] = *result;
}

static void fetch_from(const pid_t *tids, size_t count, size_t limit, struct answers *answers)
{
	fetch_run(&(const struct fetch){
		.tids = tids,
		.count = count,
		.files = &(const struct fetch_file){ FD_FILE, limit },
		.file_count = 1,
		.patience_ms = 200,
		.context = answers,
		.on_text = count_bytes,
		.on_result = keep_result,
	});
}

TEST(more_blocked_reads_than_descriptors_spare_the_others)
{
	pid_t silent = fork_sleeper(hold_silent_pipe), healthy = fork_sleeper(hold_endless_file);
	struct answers answers = {};
	pid_t tids[READS];

	for (size_t i = 0; i < READS; i++)
		tids[i] = i % 3 ? silent : healthy;
	set_limit(RLIMIT_NOFILE, 64);
	fetch_from(tids, READS, 100000, &answers);
	for (size_t i = 0; i < READS; i++) {
		ASSERT_EQ(tids[i] == silent ? -ETIMEDOUT : 0, answers.results[i].error);
		ASSERT_EQ(tids[i] == silent ? 0 : 100000, answers.bytes[i]);
	}
	EXPECT_TRUE(answers.results[1].unbroken);
	EXPECT_GE(answers.results[1].waited_ms, 200);

	must(!kill(silent, SIGKILL) && !kill(healthy, SIGKILL));
	wait_for(silent);
	wait_for(healthy);
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
}

TEST(a_long_read_that_runs_is_not_cut_short)
{
	pid_t healthy = fork_sleeper(hold_endless_file);
	struct answers answers = {};

	fetch_from(&healthy, 1, 200 * MIB, &answers);
	EXPECT_EQ(0, answers.results[0].error);
	EXPECT_EQ(200 * MIB, answers.bytes[0]);
}

TEST(says_so_when_no_reader_can_start)
{
	struct answers answers = {};
	pid_t self = getpid();

	if (!geteuid())
		become_user(USER_ID);
	set_limit(RLIMIT_NPROC, 0);
	fetch_from(&self, 1, 1, &answers);
	EXPECT_EQ(-EAGAIN, answers.results[0].error);
}

TEST_HARNESS_MAIN
