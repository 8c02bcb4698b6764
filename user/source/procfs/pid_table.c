// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/pid_table.h"

#include <stdlib.h>

#include "source/procfs/task.h"
#include "source/sysfile.h"

#define KTHREADD_PID	2

static int compare_pid(const void *key, const void *item)
{
	return compare64(*(const pid_t *)key, ((const struct pid_entry *)item)->pid);
}

static struct pid_entry *find_process(const struct pid_table *table, pid_t pid)
{
	if (!table->processes.count)
		return NULL;
	return bsearch(&pid, table->processes.items, table->processes.count,
		       sizeof(struct pid_entry), compare_pid);
}

static struct user_threads *find_user(const struct pid_table *table, uid_t uid)
{
	array_for_each(user, &table->users)
		if (user->uid == uid)
			return user;
	return NULL;
}

void pid_table_read(struct pid_table *table)
{
	struct pids pids = sysfile_list_numbers("/proc");
	const struct pid_entry *kthreadd;

	*table = (struct pid_table){};
	array_for_each(pid, &pids) {
		struct pid_entry entry = { .pid = *pid };
		struct user_threads *user;

		if (task_read_status(*pid, &entry.status))
			continue;
		*array_add(&table->processes) = entry;
		user = find_user(table, entry.status.creds.uid) ?: array_add(&table->users);
		user->uid = entry.status.creds.uid;
		user->threads += entry.status.threads;
	}
	free(pids.items);

	/* A pid namespace and hidepid= both hide kthreadd, so its presence shows a full view. */
	kthreadd = find_process(table, KTHREADD_PID);
	table->complete = kthreadd && !kthreadd->status.ppid && !kthreadd->status.size.known;
}

void pid_table_free(struct pid_table *table)
{
	free(table->processes.items);
	free(table->users.items);
}

int pid_table_status(const struct pid_table *table, pid_t pid, struct task_status *status)
{
	const struct pid_entry *entry = find_process(table, pid);

	if (!entry)
		return task_read_status(pid, status);
	*status = entry->status;
	return 0;
}

struct maybe pid_table_user_threads(const struct pid_table *table, uid_t uid)
{
	const struct user_threads *user = find_user(table, uid);

	return table->complete && user ? known(user->threads) : (struct maybe){};
}

pid_t pid_table_memlock_origin(struct pid_table *table, const struct actor *actor, uint64_t limit)
{
	struct pid_entry *ancestor = find_process(table, actor->ppid);
	pid_t origin = actor->pid;

	/* The walk is bounded, since a pid that was reused during the read could form a cycle. */
	for (size_t steps = 0; ancestor && steps < table->processes.count; steps++) {
		if (!ancestor->memlock.known) {
			struct span text = sysfile_read("/proc/%d/limits", ancestor->pid);

			ancestor->memlock = parse_limits(text).memlock;
		}
		if (!ancestor->memlock.known || ancestor->memlock.value != limit)
			break;
		origin = ancestor->pid;
		ancestor = find_process(table, ancestor->status.ppid);
	}
	return origin;
}
