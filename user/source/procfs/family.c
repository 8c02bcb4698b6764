// SPDX-License-Identifier: GPL-2.0
/* Finds the descendants of processes. */
#include "lib/arena.h"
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

struct pids procfs_list_descendants(const struct processes *processes)
{
	ARRAY(struct relative) all = {};
	struct pids pids = {}, family = {};

	procfs_list(&pids);
	array_for_each(pid, &pids) {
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

uint64_t procfs_last_pid(void)
{
	struct span text = sysfile_read("/proc/loadavg");

	for (int word = 0; word < 4; word++)
		span_take_word(&text);
	return span_take_number(&text).value;
}
