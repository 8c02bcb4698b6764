// SPDX-License-Identifier: GPL-2.0
/* Waits that another process, or a file system, must end. source/waits/ finds their targets. */
#include "job/wait/wait.h"
#include "model/rank.h"
#include "model/words.h"

#define HOLDERS_NAMED 3

/* Ranks must fold, so their holders go without pids. */
static const char *describe(const struct wait *wait)
{
	const struct target *target = wait->target;
	const char *list = NULL;

	for (size_t i = 0; i < min64(target->holders.count, HOLDERS_NAMED); i++) {
		const struct holder_of_target *holder = &target->holders.items[i];
		const char *name = holder->pid == wait->process->actor->pid ? "itself" :
				   rank_of(wait->process->actor).number.known ? holder->comm :
				   scratch("%s (pid %d)", holder->comm, holder->pid);

		list = i && i + 1 == target->holders.count ? scratch("%s and %s", list, name) : words_append(list, name);
	}
	if (!list)
		return target->name;
	return scratch("%s%s %s%s", target->name, wait->kind->holders_are, list,
		       target->holders.count > HOLDERS_NAMED ? " and others" : "");
}

const struct wait_kind wait_pipe = {
	.target = TARGET_PIPE, .describe = describe, .holders_are = ", whose other end is held by",
	.fix = "Have every process close the ends of a pipe that it does not use, as O_CLOEXEC does at an "
	       "exec. Check that the two sides agree on who writes first.",
	.fix_when_full = "Read the pipe until its end before waiting for the writer, as Python's "
			 "communicate() does, and empty a queue before joining the process that fills it. "
			 "Or send the output to a file.",
};

const struct wait_kind wait_poll = {
	.target = TARGET_POLL, .describe = describe, .holders_are = ", whose other end is held by",
	.fix = "Have every process close the ends of a pipe that it does not use, as O_CLOEXEC does at an "
	       "exec. Check that the two sides agree on who writes first.",
};

const struct wait_kind wait_child = {
	.target = TARGET_CHILD, .describe = describe, .holders_are = ":",
};

const struct wait_kind wait_file_lock = {
	.target = TARGET_FILE_LOCK, .describe = describe, .holders_are = ", which is held by",
	.fix = "Release the lock before waiting for a process that wants it, and take locks in one order. "
	       "A forked child shares its parent's flock until it closes that descriptor.",
};

const struct wait_kind wait_shared_mutex = {
	.target = TARGET_SHARED_MUTEX, .describe = describe, .holders_are = ", which is held by",
	.fix = "Take these locks in one order in every process, and hold none while waiting for a process.",
};

const struct wait_kind wait_shared_futex = {
	.target = TARGET_SHARED_FUTEX, .describe = describe, .holders_are = ", which is shared by",
	.fix = "Take these locks in one order in every process, and hold none while waiting for a process.",
};

const struct wait_kind wait_file_system = { .target = TARGET_FILE_SYSTEM, .describe = describe };
