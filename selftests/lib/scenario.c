// SPDX-License-Identifier: GPL-2.0
#include "lib/scenario.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/must.h"

#define SCENARIO_OPTION "--scenario"
#define MAX_WORDS 32

static struct scenario *scenarios;

void scenario_register(struct scenario *scenario)
{
	scenario->next = scenarios;
	scenarios = scenario;
}

void scenario_dispatch(int argc, char **argv)
{
	if (argc != 4 || strcmp(argv[1], SCENARIO_OPTION) != 0)
		return;
	for (const struct scenario *scenario = scenarios; scenario; scenario = scenario->next) {
		if (!strcmp(scenario->name, argv[2])) {
			scenario->stage(argv[3]);
			exit(0);
		}
	}
	fail("no scenario is named %s", argv[2]);
}

void scenario_truth(const char *key, unsigned long value)
{
	int saved_errno = errno;
	char line[128];
	int length = snprintf(line, sizeof(line), "truth %s=%#lx\n", key, value);

	must(length < sizeof(line) && write(STDOUT_FILENO, line, length) == length);
	errno = saved_errno;
}

unsigned long truth_of(const struct command *scenario, const char *key)
{
	const char *prefix = text_of("truth %s=", key);
	const char *latest = NULL;

	for (const char *at = strstr(scenario->out, prefix); at; at = strstr(at + 1, prefix))
		latest = at;
	if (!latest)
		fail("the scenario gave no '%s'", key);
	return strtoul(latest + strlen(prefix), NULL, 0);
}

void hold(void)
{
	static unsigned long holds;
	char byte;

	truth("hold", ++holds);
	must(TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) >= 0);
}

struct command *scenario_await_hold(struct command *scenario)
{
	command_await(scenario, "truth hold=");
	return scenario;
}

void resume_scenario(struct command *scenario)
{
	const char *next = text_of("truth hold=%#lx\n", truth_of(scenario, "hold") + 1);

	must(write(scenario->input, "", 1) == 1);
	command_await(scenario, next);
}

static const char *this_program(void)
{
	const char *path = realpath("/proc/self/exe", NULL);

	must(path);
	return path;
}

struct command *scenario_alone(const struct scenario *scenario, struct scenario_options how)
{
	return command_start(ARGS(this_program(), SCENARIO_OPTION, scenario->name, how.arg ?: ""));
}

static void append(const char *argv[], const char *const words[])
{
	size_t count = 0;

	while (argv[count])
		count++;
	for (; words && *words; words++) {
		must(count < MAX_WORDS);
		argv[count++] = *words;
	}
}

struct command *scenario_watched(const struct scenario *scenario, struct scenario_options how)
{
	static unsigned int answers;
	char *answer = scratch_path(text_of("answer.%d.%u", getpid(), answers++));
	const char *argv[MAX_WORDS + 1] = { vmpin_path(), "run", "--output", answer };
	struct command *command;

	append(argv, how.options);
	append(argv, ARGS("--", this_program(), SCENARIO_OPTION, scenario->name, how.arg ?: ""));
	command = command_start(argv);
	command->json_path = answer;
	return command;
}
