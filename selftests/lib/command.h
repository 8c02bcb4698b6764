/* SPDX-License-Identifier: GPL-2.0 */
/* Running vmpin and other programs. What they print is shown if the case fails. */
#ifndef SELFTESTS_COMMAND_H
#define SELFTESTS_COMMAND_H

#include <jansson.h>
#include <sys/types.h>

struct command {
	pid_t pid;
	int status;		/* as a shell gives it: 128 + N for signal N */
	char *out;
	char *err;
	json_t *json;		/* the answer; NULL if there is none, or if it is not JSON */

	int input;		/* the writing end of its standard input */
	char *out_path;
	char *err_path;
	char *json_path;
};

#define ARGS(...) ((const char *const []){ __VA_ARGS__, NULL })

/* Run to the end: vmpin("maps", "--json", text_of("%d", pid))->json */
#define vmpin(...) run_command(vmpin_path(), ##__VA_ARGS__)
#define run_command(...) command_wait(command_start(ARGS(__VA_ARGS__)))

/* Runs "vmpin why --json" for a pid, without the failures of a process that had it before the case. */
struct command *why_pid(pid_t pid);

/* $VMPIN, or the program that was built with the tests. */
const char *vmpin_path(void);

struct command *command_start(const char *const argv[]);

/* Waits until standard output holds text. Fails if the command ends without printing it. */
void command_await(struct command *command, const char *text);

/* Closes its input, waits for its end, and fills in status, out, err and json. */
struct command *command_wait(struct command *command);

#endif
