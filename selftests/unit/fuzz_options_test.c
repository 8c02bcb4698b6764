// SPDX-License-Identifier: GPL-2.0
/* Options, their values and pasted addresses, damaged. */
#include <errno.h>

#include "cmd/values.h"
#include "lib/arena.h"
#include "model/address.h"
/* The harness has a struct of this name too. */
#define command subcommand
#include "cmd/command.h"
#undef command

#include "lib/fuzz.h"
#include "lib/harness.h"

#define NOW		(1798185600 * NSEC_PER_SEC)
#define MOST_WORDS	5

static void value_round(void)
{
	static const char *const seeds[] = {
		"4182", " 10m\r\n", "1h 30min", "1.5 days ago", "an hour ago", "-2w", "500ms", "now",
		"today", "yesterday 8:00 pm", "2026-12-24 08:00:01.5", "2026-12-24T08:00:00+01:00",
		"20261224T080000Z", "Thu, 24 Dec 2026 08:00:00 GMT", "Dec 24 08:00", "@1798185599.5",
	};
	char *text = fuzz_mutate_string(fuzz_pick(seeds));
	const char *padded = scratch(" %s\r\n", text);
	uint64_t time = 0, padded_time = 0, span;
	pid_t pid;

	must(value_parse_pid(text, &pid) || (pid > 0 && pid == strtoll(text, NULL, 10)));
	must(value_parse_duration(text, &span) || span <= NSEC_PER_SEC * 86400 * 365 * 100);
	must(!value_parse_time(text, NOW, &time) == !value_parse_time(padded, NOW, &padded_time));
	must(time <= NOW && time == padded_time);
	free(text);
	scratch_release();
}

TEST(values_are_in_range_or_refused)
{
	EXPECT_EQ(0, fuzz_failures(value_round, 10000));
}

static void address_round(void)
{
	static const char *const seeds[] = {
		"0x7F3A10", "7f3a10, 55d0c8a41000.", "3: ip=0x7f3a10", "RIP: 0033:0x7f3a10",
		"#1  0x000055d0c8a41000 in load (at=0x10) at solver.c:88",
		"solver[4182]: segfault at 55d0c8a41000 ip 00007f3a10aa sp 00007ffd5b00 error 4",
	};
	char *text = fuzz_mutate_string(fuzz_pick(seeds));
	struct addresses addresses = {};
	int found = address_parse_line(text, &addresses);

	must(found == -ERANGE || found == addresses.count);
	for (int i = 0; i < found; i++)
		must(strcasestr(text, scratch("%llx", (unsigned long long)addresses.items[i])));
	free(text);
	arena_release();
}

TEST(addresses_come_from_the_text)
{
	EXPECT_EQ(0, fuzz_failures(address_round, 20000));
}

/* Skips the leak check, which takes far longer than the round. */
static void leave_quickly(int status, void *unused)
{
	fflush(NULL);
	_exit(status);
}

static _Noreturn void parse_command_line(const struct subcommand *command, int count, char **words,
					 int output)
{
	struct options options;

	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	on_exit(leave_quickly, NULL);
	options_parse(command, count, words, &options);
	must(options.count >= command->fewest && !options.arguments[options.count]);
	if (command->columns)
		table_open(command->columns, command->columns->name, "rows", &options.table);
	exit(EXIT_CLEAN);
}

static void command_line_round(void)
{
	static const struct subcommand *const commands[] = {
		&command_run, &command_why, &command_watch, &command_check, &command_ps,
		&command_maps, &command_pins, &command_addr, &command_report, &command_status,
	};
	static const char *const seeds[] = {
		"--json", "-Jv", "--help", "--", "-", "4182", "--fail-on=error", "--source", "procfs",
		"--check=10s", "-p7", "--job=88", "--user=0", "--node=n1", "--since=today", "--pinned",
		"--tracer=1", "--by=site", "--format=json", "-nb", "-o", "--output=+PID,START",
		"--sort=-PID", "--noheadings-and-then-a-long-way-beyond",
	};
	const struct subcommand *command = fuzz_pick(commands);
	int count = 1 + (int)fuzz_below(MOST_WORDS), output = memfd_create("output", 0), status;
	char *words[MOST_WORDS + 1] = { xstrdup(command->name) };
	static char text[1 << 20];
	ssize_t size;
	pid_t child;

	for (int i = 1; i < count; i++)
		words[i] = (fuzz_one_in(2) ? fuzz_mutate_string : xstrdup)(fuzz_pick(seeds));
	child = fork();
	if (!child)
		parse_command_line(command, count, words, output);
	must(waitpid(child, &status, 0) == child);
	size = pread(output, text, sizeof(text), 0);
	if (status && status != W_EXITCODE(EXIT_NO_ANSWER, 0))
		fail("status %#x: %.*s", status, (int)size, text);
	must(fuzz_is_plain_text(text, size));
	must(!status || memmem(text, size, "vmpin: ", strlen("vmpin: ")));
	close(output);
	while (count--)
		free(words[count]);
}

TEST(command_lines_are_taken_or_refused_in_plain_text)
{
	EXPECT_EQ(0, fuzz_failures(command_line_round, 300));
}

TEST_HARNESS_MAIN
