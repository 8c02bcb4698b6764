// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/members.h"

#include "source/procfs.h"

const struct pids *members_list(struct members *members, pid_t root)
{
	uint64_t last_pid = procfs_last_pid();
	struct pids descendants;

	if (members->pids.count && last_pid == members->last_pid)
		return &members->pids;
	descendants = procfs_list_descendants(&(struct processes){ &(struct process){ .actor.pid = root }, 1, 1 });
	members->last_pid = last_pid;
	members->pids.count = 0;
	*array_add(&members->pids) = root;
	array_for_each(pid, &descendants)
		*array_add(&members->pids) = *pid;
	return &members->pids;
}
