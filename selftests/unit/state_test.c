// SPDX-License-Identifier: GPL-2.0
/* The file that vmpin keeps between runs: writers at once, and files that it must not trust. */
#include <sys/stat.h>

#include "source/state.h"

#include "lib/file.h"
#include "lib/harness.h"
#include "lib/process.h"

#define WRITERS 4
#define ROUNDS 10

static const char *folder(void)
{
	return scratch_path("state/vmpin");
}

static const char *in_folder(const char *name)
{
	return text_of("%s/%s", folder(), name);
}

/* Adds one to the saved number. Returns the problem, or the new number as text. */
static const char *add_one(unsigned int patience_ms)
{
	struct state state;
	const char *problem = state_open(&state, folder(), "n", patience_ms);
	json_int_t number = json_get_number(state.json, "n") + 1;

	if (!problem) {
		json_put(state.json, "n", json_integer(number));
		problem = state_save(&state);
	}
	state_close(&state);
	return problem ?: text_of("%lld", number);
}

#define EXPECT_PROBLEM(words) EXPECT_NE(NULL, strstr(add_one(0), words))

TEST(writers_at_once_lose_nothing)
{
	pid_t writers[WRITERS];

	for (int i = 0; i < WRITERS; i++) {
		writers[i] = fork();
		if (writers[i])
			continue;
		for (int round = 0; round < ROUNDS; round++)
			add_one(60000);
		_exit(0);
	}
	for (int i = 0; i < WRITERS; i++)
		EXPECT_EQ(0, wait_for(writers[i]));
	EXPECT_STREQ(text_of("%d", WRITERS * ROUNDS + 1), add_one(0));
}

TEST(the_wait_for_the_lock_ends)
{
	struct state holder;

	ASSERT_EQ(NULL, state_open(&holder, folder(), "n", 0));
	EXPECT_PROBLEM("still holds");
	state_close(&holder);
	EXPECT_STREQ("1", add_one(0));
}

TEST(no_link_is_followed)
{
	const char *target = scratch_path("target");

	file_write(target, "{}");
	ASSERT_STREQ("1", add_one(0));
	must(!symlink(target, in_folder("n.new")));
	EXPECT_STREQ("2", add_one(0));
	must(!unlink(in_folder("n")) && !symlink(target, in_folder("n")));
	EXPECT_PROBLEM("/n must be a plain file");
	must(!unlink(in_folder("n.lock")) && !symlink(target, in_folder("n.lock")));
	EXPECT_PROBLEM("/n.lock must be a plain file");
	must(!rename(folder(), scratch_path("moved")) && !symlink(scratch_path("moved"), folder()));
	EXPECT_PROBLEM("must be a folder");
	EXPECT_STREQ("{}", file_read(target));
}

TEST(what_others_can_write_is_refused)
{
	ASSERT_STREQ("1", add_one(0));
	must(!chmod(in_folder("n"), 0620));
	EXPECT_PROBLEM("only you can write");
	must(!chmod(in_folder("n"), 0600) && !chmod(folder(), 01777));
	EXPECT_PROBLEM("must be a folder");
}

TEST(a_damaged_file_or_a_fifo_is_refused)
{
	ASSERT_STREQ("1", add_one(0));
	file_write(in_folder("n"), "{\"n\":");
	EXPECT_PROBLEM("is damaged");
	must(!unlink(in_folder("n")) && !mkfifo(in_folder("n"), 0600));
	EXPECT_PROBLEM("must be a plain file");
}

TEST(a_failed_save_keeps_the_old_state)
{
	ASSERT_STREQ("1", add_one(0));
	must(!mkdir(in_folder("n.new"), 0700));
	EXPECT_PROBLEM("cannot write");
	must(!rmdir(in_folder("n.new")));
	EXPECT_STREQ("2", add_one(0));
}

TEST_HARNESS_MAIN
