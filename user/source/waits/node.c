// SPDX-License-Identifier: GPL-2.0
#include "source/waits/node.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/procfs.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

static struct node_process *find(const struct node_view *view, pid_t pid)
{
	size_t at = partition_point(i, view->processes.count, view->processes.items[i].pid < pid);

	return at < view->processes.count && view->processes.items[at].pid == pid ?
	       &view->processes.items[at] : NULL;
}

static void read_processes(struct node_view *view)
{
	struct pids pids = sysfile_list_numbers("/proc");

	array_for_each(pid, &pids) {
		struct task_status status = {};
		struct task_stat stat = {};

		if (task_read_status(*pid, &status) || !parse_stat(sysfile_read("/proc/%d/stat", *pid), &stat))
			continue;
		*arena_add(&view->processes) = (struct node_process){
			*pid, status.ppid, span_copy(stat.comm), stat.flags & PF_FORKNOEXEC,
			.dead = status.state == 'Z' && status.threads <= 1
		};
	}
	free(pids.items);
	array_for_each(process, &view->processes)
		if (find(view, process->ppid))
			*arena_add(&find(view, process->ppid)->children) = process;
}

const struct node_process *node_view_process(struct node_view *view, pid_t pid)
{
	if (!view->processes.count)
		read_processes(view);
	return find(view, pid);
}

/* Reading a link touches no file system, whatever the link names. */
static void read_descriptors(struct node_view *view, struct node_process *process)
{
	DIR *folder = opendir(scratch("/proc/%d/fd", process->pid));
	const struct dirent *entry;
	char link[PATH_MAX];

	process->hidden = !folder && errno == EACCES;
	while (folder && (entry = readdir(folder))) {
		ssize_t length = entry->d_name[0] == '.' ? 0 :
				 readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1);
		struct descriptors *holders;

		process->hidden |= length < 0 && errno == EACCES;
		if (length <= 0)
			continue;
		link[length] = '\0';
		holders = groups_get(&view->by_link, link, sizeof(*holders));
		*arena_add(holders) = (struct descriptor){ process, (int)strtol(entry->d_name, NULL, 10) };
	}
	if (folder)
		closedir(folder);
}

static void read_all_descriptors(struct node_view *view)
{
	node_view_process(view, 0);
	array_for_each(process, &view->processes)
		if (!view->has_descriptors && !process->dead)
			read_descriptors(view, process);
	view->has_descriptors = true;
}

const struct descriptors *node_view_holders(struct node_view *view, const char *link)
{
	if (!view->has_descriptors)
		read_all_descriptors(view);
	return groups_get(&view->by_link, link, sizeof(struct descriptors));
}

bool node_view_has_hidden_heir(struct node_view *view, const struct node_process *process)
{
	array_for_each(child, &process->children)
		if ((*child)->hidden || node_view_has_hidden_heir(view, *child))
			return true;
	return false;
}

void node_view_close(struct node_view *view)
{
	groups_close(&view->by_link);
}
