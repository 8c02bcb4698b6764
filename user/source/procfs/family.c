// SPDX-License-Identifier: GPL-2.0
/* Finds the descendants of processes, and the launchers of ranks. */
#include <unistd.h>

#include "lib/arena.h"
#include "lib/group.h"
#include "model/rank.h"
#include "source/parse/task.h"
#include "source/procfs.h"
#include "source/sysfile.h"

struct relative {
	pid_t pid, ppid;
	bool listed;
};

static int compare_parents(const void *a, const void *b)
{
	return compare64(((const struct relative *)a)->ppid, ((const struct relative *)b)->ppid);
}

struct pids procfs_find_descendants(const struct processes *processes, const struct pids *pids)
{
	ARRAY(struct relative) all = {};
	struct pids family = {};

	array_for_each(pid, pids) {
		struct relative relative = { .pid = *pid };
		struct task_status status = {};

		array_for_each(process, processes)
			relative.listed |= process->actor.pid == *pid;
		if (parse_status(sysfile_read("/proc/%d/status", *pid), &status))
			relative.ppid = status.ppid;
		*arena_add(&all) = relative;
	}
	array_sort(all.items, all.count, sizeof(*all.items), compare_parents);
	array_for_each(process, processes)
		*arena_add(&family) = process->actor.pid;
	for (size_t i = 0; i < family.count; i++) {
		size_t child = partition_point(at, all.count, all.items[at].ppid < family.items[i]);

		for (; child < all.count && all.items[child].ppid == family.items[i]; child++) {
			if (!all.items[child].listed)
				*arena_add(&family) = all.items[child].pid;
			all.items[child].listed = true;
		}
	}
	return (struct pids){ family.items + processes->count, .count = family.count - processes->count };
}

void procfs_find_launchers(struct processes *processes)
{
	struct groups by_pid = {};

	array_for_each(process, processes)
		*(struct actor **)groups_get(&by_pid, scratch("%d", process->actor.pid), sizeof(void *)) = &process->actor;
	array_for_each(process, processes) {
		struct actor *first = &process->actor, *parent;
		struct rank rank = rank_of(first);
		struct task_stat stat;

		if (!same_text(rank.launcher, "Open MPI") && !starts_with(rank.launcher, "PMI"))
			continue;
		while ((parent = *(struct actor **)groups_get(&by_pid, scratch("%d", first->ppid), sizeof(void *))) &&
		       parent->start_time <= first->start_time && same_text(rank_of(parent).launcher, rank.launcher) &&
		       rank_of(parent).number.value == rank.number.value)
			first = parent;
		process->actor.launcher = first->ppid;
		if (parse_stat(sysfile_read("/proc/%d/stat", first->ppid), &stat))
			process->actor.launcher_start_time = stat.start_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	}
	groups_close(&by_pid);
}

uint64_t procfs_last_pid(void)
{
	struct span text = sysfile_read("/proc/loadavg");

	for (int word = 0; word < 4; word++)
		span_take_word(&text);
	return span_take_number(&text).value;
}
