// SPDX-License-Identifier: GPL-2.0
#include "lib/stall.h"

#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/must.h"
#include "lib/scenario.h"

#define POLL_MICROSECONDS 30000

struct stall stall_start(const char *how)
{
	return (struct stall){ .parent = command_start(ARGS(selftests_path("programs/stall"), how)) };
}

void stall_await_fork(struct stall *stall)
{
	command_await(stall->parent, "truth pid=");
	stall->pid = (pid_t)truth_of(stall->parent, "pid");
}

static bool is_asleep(pid_t pid)
{
	bool asleep = true;
	glob_t files;

	must(!glob(text_of("/proc/%d/task/*/stat", pid), 0, NULL, &files));
	for (size_t i = 0; asleep && i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "r");
		char state = 0;

		/* A thread may have ended since it was listed. */
		asleep = file && fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S';
		if (file)
			fclose(file);
	}
	globfree(&files);
	return asleep;
}

void stall_await_sleep(struct stall *stall)
{
	stall_await_fork(stall);
	for (int times = 0; times < 2; usleep(POLL_MICROSECONDS))
		times = is_asleep(stall->pid) ? times + 1 : 0;
}

void stall_kill(const struct stall *stall, int signal)
{
	must(!kill(stall->pid, signal));
	command_wait(stall->parent);
}
