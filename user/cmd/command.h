/* SPDX-License-Identifier: GPL-2.0 */
/* The commands, and the options that they share. */
#ifndef VMPIN_CMD_COMMAND_H
#define VMPIN_CMD_COMMAND_H

#include <sys/types.h>

#include "lib/complain.h"
#include "model/cause.h"
#include "output/table.h"

enum option_id {
	OPTION_HELP, OPTION_JSON, OPTION_VERBOSE, OPTION_FAIL_ON, OPTION_SOURCE, OPTION_FILE,
	OPTION_CHECK, OPTION_PID, OPTION_JOB, OPTION_USER, OPTION_NODE, OPTION_SINCE, OPTION_TRACER,
	OPTION_PINNED, OPTION_BY, OPTION_FORMAT, OPTION_COLUMNS, OPTION_NOHEADINGS, OPTION_BYTES,
	OPTION_SORT, OPTION_STACK_FORMAT, OPTION_HTML, OPTION_QUICK, OPTION_KILL_HUNG, OPTION_ALL_NODES,
	OPTION_TIMEOUT, OPTION_CORE, OPTION_SYSROOT, OPTION_COUNT
};

#define TAKES(option)	(1U << OPTION_##option)
#define TAKES_NODES	(TAKES(ALL_NODES) | TAKES(TIMEOUT))
#define TAKES_TABLE	(TAKES(COLUMNS) | TAKES(NOHEADINGS) | TAKES(BYTES) | TAKES(SORT))

enum grouping { BY_PIN, BY_SITE, BY_PROCESS, BY_JOB, BY_USER };

struct options {
	bool json, verbose, pinned, prometheus, folded, quick, all_nodes, core;
	enum grouping by;
	bool only_procfs, only_module;
	enum severity fail_on;
	const char *file, *html, *job, *node;
	pid_t pid, tracer;
	struct maybe user;
	uint64_t since, check_interval, kill_hung, timeout;	/* nanoseconds */
	struct table_options table;
	char **arguments;		/* the arguments after the options, ended by NULL */
	int count;
};

struct command {
	const char *name, *arguments, *summary, *details;
	unsigned int options;		/* TAKES(); all take --json and --help */
	int fewest, most;		/* arguments; most is -1 for any number */
	bool runs_arguments;		/* options end at the first argument */
	const struct column *columns;
	int (*run)(const struct options *options);
};

extern const struct command command_run, command_why, command_watch, command_check, command_ps,
	command_maps, command_pins, command_addr, command_report, command_status, command_selftest,
	command_stacks;

/* Exits after --help, and on bad input. */
void options_parse(const struct command *command, int argc, char **argv, struct options *options);

/* Returns the candidate that @word most likely misspells, or NULL. */
const char *options_suggest(const char *word, const char *const *candidates, size_t count);

#endif
