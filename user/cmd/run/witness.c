// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/witness.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/system.h"
#include "source/listen.h"

#define NAME "witness"

/* A command that picks processes by vmpin's name misses the job, and must miss the witness too. */
static void rename_self(char *const *command)
{
	size_t room = command[0] - program_invocation_name;

	prctl(PR_SET_NAME, NAME);
	memset(program_invocation_name, 0, room);
	snprintf(program_invocation_name, room, NAME);
}

static _Noreturn void note_signals(const struct witness *witness, pid_t parent)
{
	sigset_t all;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	system_close_from(0);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	while (getppid() == parent) {
		int number = sigwaitinfo(&all, NULL);

		if (number < 0)
			continue;
		witness->tallies[number].last_time = monotonic_ns();
		witness->tallies[number].count++;
	}
	_exit(0);
}

void witness_start(struct witness *witness, char *const *command)
{
	pid_t parent = getpid();

	witness->tallies = mmap(NULL, NSIG * sizeof(*witness->tallies), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	witness->pid = witness->tallies == MAP_FAILED ? -1 : fork();
	if (witness->pid)
		return;
	rename_self(command);
	note_signals(witness, parent);
}

void witness_stop(const struct witness *witness)
{
	if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
		waitpid(witness->pid, NULL, 0);
}

static struct signal_tally ask_module(pid_t job, int number)
{
	struct vmpin_signal sent = source_count_signal(job, number);

	return (struct signal_tally){ sent.count, monotonic_ns() - sent.age * NSEC_PER_MSEC };
}

struct signal_tally witness_tally(const struct witness *witness, pid_t job, int number)
{
	if (!witness->pid)
		return ask_module(job, number);
	/* A job that has left vmpin's group does not get what the witness gets. */
	if (witness->pid < 0 || getpgid(job) != getpgrp())
		return (struct signal_tally){};
	return witness->tallies[number];
}
