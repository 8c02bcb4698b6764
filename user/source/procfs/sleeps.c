// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/sleeps.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/wait/wait.h"
#include "source/procfs.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

/* Past this many threads the record starts anew, since most of them have gone. */
#define MOST_SLEEPS (1 << 16)

struct sleep {
	pid_t tid;
	uint64_t switches, since;
};

static void *sleeps;
static size_t nr_sleeps;

static int compare_tids(const void *a, const void *b)
{
	return compare64(((const struct sleep *)a)->tid, ((const struct sleep *)b)->tid);
}

static struct sleep *sleep_of(pid_t tid)
{
	struct sleep key = { .tid = tid }, **found = tfind(&key, &sleeps, compare_tids);

	if (found)
		return *found;
	if (++nr_sleeps % MOST_SLEEPS == 0) {
		tdestroy(sleeps, free);
		sleeps = NULL;
	}
	found = tsearch(xcopy(&key, sizeof(key)), &sleeps, compare_tids);
	return *found;
}

struct maybe sleeps_seen(pid_t tid, uint64_t switches)
{
	struct sleep *sleep = sleep_of(tid);

	if (sleep->since && sleep->switches == switches)
		return known(monotonic_ns() - sleep->since);
	*sleep = (struct sleep){ tid, switches, monotonic_ns() };
	return (struct maybe){};
}

void sleeps_went_on(pid_t tid, uint64_t switches)
{
	sleep_of(tid)->switches = switches;
}

/* Returns how long the process's threads must be watched. */
static uint64_t see_threads(pid_t pid)
{
	struct pids tids = sysfile_list_numbers("/proc/%d/task", pid);
	struct task_status status;
	uint64_t needed = 0;

	array_for_each(tid, &tids) {
		if (task_read_status(*tid, &status) || status.state == 'R')
			continue;
		sleeps_seen(*tid, status.switches);
		needed = max64(needed, status.state == 'D' ||
			       matches_any(sysfile_string("/proc/%d/wchan", *tid),
					   NAMES("request_wait_answer", "rpc_wait*", "ptlrpc*")) ?
			       WAIT_LONG_NS : WAIT_SETTLED_NS);
	}
	free(tids.items);
	return needed;
}

void sleeps_settle(const struct processes *processes)
{
	struct pids all = {};
	uint64_t needed = 0;

	/* A wait may lead to any process. */
	procfs_list(&all);
	array_for_each(pid, &all)
		if (!access(scratch("/proc/%d/fd", *pid), R_OK))
			see_threads(*pid);
	array_for_each(process, processes)
		needed = max64(needed, see_threads(process->actor.pid));
	usleep(needed / 1000);
}
