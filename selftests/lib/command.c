// SPDX-License-Identifier: GPL-2.0
#include "lib/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/case.h"
#include "lib/file.h"
#include "lib/must.h"

#define POLL_MICROSECONDS 20000
#define LOGGED_BYTES 8000

const char *vmpin_path(void)
{
	return getenv("VMPIN") ?: selftests_path("vmpin");
}

struct command *why_pid(pid_t pid)
{
	return vmpin("why", "--json", "--pid", text_of("%d", pid),
		     "--since", text_of("@%llu", case_wall_ns() / 1000000000ULL));
}

/* Files, unlike pipes, never fill up, and an orphan cannot keep them from ending. */
static char *redirect(posix_spawn_file_actions_t *actions, int target)
{
	char *path = scratch_path("output.XXXXXX");
	int fd = mkstemp(path);

	must(fd >= 0 && !close(fd));
	must(!posix_spawn_file_actions_addopen(actions, target, path, O_WRONLY | O_APPEND, 0));
	return path;
}

static void log_command_line(const char *const argv[])
{
	const char *line = "$";

	for (; *argv; argv++)
		line = text_of("%s %.200s", line, *argv);
	case_log(text_of("%s\n", line));
}

/* posix_spawn shares the address space, so it works whatever the caller has hidden from fork. */
struct command *command_start(const char *const argv[])
{
	struct command *command = calloc(1, sizeof(*command));
	posix_spawn_file_actions_t actions;
	int input[2], error;

	log_command_line(argv);
	must(command && !pipe2(input, O_CLOEXEC) && !posix_spawn_file_actions_init(&actions));
	must(!posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO));
	command->input = input[1];
	command->out_path = redirect(&actions, STDOUT_FILENO);
	command->err_path = redirect(&actions, STDERR_FILENO);
	command->json_path = command->out_path;

	error = posix_spawnp(&command->pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	if (error)
		fail("cannot run %s: %s", argv[0], strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	close(input[0]);
	return command;
}

static bool has_ended(pid_t pid)
{
	siginfo_t info = {};

	must(!waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT));
	return info.si_pid;
}

void command_await(struct command *command, const char *text)
{
	for (;;) {
		bool ended = has_ended(command->pid);

		command->out = file_read(command->out_path);
		if (strstr(command->out, text))
			return;
		free(command->out);
		if (ended)
			fail("status %d before printing '%s'", command_wait(command)->status, text);
		usleep(POLL_MICROSECONDS);
	}
}

static void log_output(const char *text)
{
	if (*text)
		case_log(text_of("%.*s\n", LOGGED_BYTES, text));
}

struct command *command_wait(struct command *command)
{
	int status;

	close(command->input);
	must(waitpid(command->pid, &status, 0) == command->pid);
	command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	command->out = file_read(command->out_path);
	command->err = file_read(command->err_path);
	command->json = json_load_file(command->json_path, 0, NULL);

	log_output(command->out);
	log_output(command->err);
	if (command->json && command->json_path != command->out_path)
		log_output(file_read(command->json_path));
	case_log(text_of("pid %d ended with status %d\n", command->pid, command->status));
	if (strstr(command->err, BROKEN_MARK))
		fail("a check failed in pid %d or a descendant", command->pid);
	return command;
}
