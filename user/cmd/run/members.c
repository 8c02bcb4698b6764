// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/members.h"

#include "lib/arena.h"
#include "source/procfs.h"

static bool is_among(pid_t pid, const struct pids *sorted)
{
	size_t at = partition_point(i, sorted->count, sorted->items[i] < pid);

	return at < sorted->count && sorted->items[at] == pid;
}

/* A process never joins another family, so only the members and the new processes are read. */
const struct pids *members_list(struct members *members, pid_t root)
{
	struct processes roots = { &(struct process){ .actor.pid = root }, 1, 1 };
	struct pids all = {}, candidates = {}, descendants;
	uint64_t last_pid = procfs_last_pid();

	if (members->pids.count && last_pid == members->last_pid)
		return &members->pids;
	procfs_list(&all);
	array_for_each(pid, &members->pids)
		*arena_add(&candidates) = *pid;
	array_for_each(pid, &all)
		if (!is_among(*pid, &members->seen))
			*arena_add(&candidates) = *pid;
	descendants = procfs_find_descendants(&roots, &candidates);
	members->last_pid = last_pid;
	members->pids.count = 0;
	*array_add(&members->pids) = root;
	array_for_each(pid, &descendants)
		*array_add(&members->pids) = *pid;
	members->seen.count = 0;
	array_for_each(pid, &all)
		*array_add(&members->seen) = *pid;
	return &members->pids;
}
