// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/roster.h"

#include <stdlib.h>

#include "source/procfs/task.h"
#include "source/sysfile.h"

#define KTHREADD_PID	2

static int compare_pid(const void *key, const void *item)
{
	return compare64(*(const pid_t *)key, ((const struct roster_entry *)item)->pid);
}

static struct roster_entry *find_process(const struct roster *roster, pid_t pid)
{
	if (!roster->processes.count)
		return NULL;
	return bsearch(&pid, roster->processes.items, roster->processes.count,
		       sizeof(struct roster_entry), compare_pid);
}

static struct roster_user *find_user(const struct roster *roster, uid_t uid)
{
	array_for_each(user, &roster->users)
		if (user->uid == uid)
			return user;
	return NULL;
}

void roster_read(struct roster *roster)
{
	struct pids pids = sysfile_list_numbers("/proc");
	const struct roster_entry *kthreadd;

	*roster = (struct roster){};
	array_for_each(pid, &pids) {
		struct roster_entry entry = { .pid = *pid };
		struct roster_user *user;

		if (task_read_status(*pid, &entry.status))
			continue;
		*array_add(&roster->processes) = entry;
		user = find_user(roster, entry.status.creds.uid) ?: array_add(&roster->users);
		user->uid = entry.status.creds.uid;
		user->threads += entry.status.threads;
	}
	free(pids.items);

	/* Both a pid namespace and hidepid= keep the kernel's threads out of sight. */
	kthreadd = find_process(roster, KTHREADD_PID);
	roster->complete = kthreadd && !kthreadd->status.ppid && !kthreadd->status.size.known;
}

void roster_free(struct roster *roster)
{
	free(roster->processes.items);
	free(roster->users.items);
}

int roster_status(const struct roster *roster, pid_t pid, struct task_status *status)
{
	const struct roster_entry *entry = find_process(roster, pid);

	if (!entry)
		return task_read_status(pid, status);
	*status = entry->status;
	return 0;
}

struct maybe roster_user_threads(const struct roster *roster, uid_t uid)
{
	const struct roster_user *user = find_user(roster, uid);

	return roster->complete && user ? known(user->threads) : (struct maybe){};
}

pid_t roster_memlock_origin(struct roster *roster, const struct actor *actor, uint64_t limit)
{
	struct roster_entry *ancestor = find_process(roster, actor->ppid);
	pid_t origin = actor->pid;

	/* A pid that was reused while the roster was read could close a loop. */
	for (size_t steps = 0; ancestor && steps < roster->processes.count; steps++) {
		if (!ancestor->memlock.known) {
			struct span text = sysfile_read("/proc/%d/limits", ancestor->pid);

			ancestor->memlock = parse_limits(text).memlock;
		}
		if (!ancestor->memlock.known || ancestor->memlock.value != limit)
			break;
		origin = ancestor->pid;
		ancestor = find_process(roster, ancestor->status.ppid);
	}
	return origin;
}
