// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "source/procfs/fetch.h"
#include "source/sysfile.h"

int task_error(int number)
{
	if (number == ENOENT)
		return -ESRCH;
	return number == EPERM ? -EACCES : -number;
}

int task_read_status(pid_t tid, struct task_status *status)
{
	struct span text = sysfile_read("/proc/%d/status", tid);

	if (!text.at)
		return task_error(errno);
	return parse_status(text, status) ? 0 : -ESRCH;
}

static bool is_kernel_thread(pid_t tid)
{
	struct task_stat stat;

	return parse_stat(sysfile_read("/proc/%d/stat", tid), &stat) && (stat.flags & PF_KTHREAD);
}

pid_t task_find_live(pid_t tid, struct task_status *status)
{
	struct pids threads;
	pid_t live = -ESRCH;

	if (status->size.known)
		return tid;
	if (status->threads <= 1)
		return is_kernel_thread(tid) ? -ENODATA : -ESRCH;
	threads = sysfile_list_numbers("/proc/%d/task", tid);
	array_for_each(thread, &threads) {
		if (!task_read_status(*thread, status) && status->size.known) {
			live = *thread;
			break;
		}
	}
	free(threads.items);
	return live;
}

static void keep_error(void *context, size_t index, const struct fetch_result *result)
{
	((int *)context)[index] = task_error(-result->error);
}

static int open_maps_in_child(pid_t tid)
{
	int error;

	fetch_run(&(const struct fetch){
		.tids = &tid,
		.count = 1,
		.files = &(const struct fetch_file){ "maps", 0 },
		.file_count = 1,
		.patience_ms = EXEC_PATIENCE_MS,
		.context = &error,
		.on_result = keep_error,
	});
	return error;
}

static int open_maps(pid_t tid)
{
	int fd = open(scratch("/proc/%d/maps", tid), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return task_error(errno);
	close(fd);
	return 0;
}

/*
 * An exec blocks the opening of maps while the exec waits for the old mmap lock. It also blocks the
 * open later, before the new program is loaded, while it closes files on a dead mount.
 */
static bool may_be_in_exec(const struct task_status *status)
{
	return status->threads == 1 && (status->state == 'D' || !status->code.value);
}

pid_t task_find_visible(pid_t pid, struct task_status *status)
{
	pid_t tid = task_read_status(pid, status) ?: task_find_live(pid, status);

	if (tid < 0)
		return tid;
	return (may_be_in_exec(status) ? open_maps_in_child(tid) : open_maps(tid)) ?: tid;
}

uint64_t task_user_ns(pid_t tid)
{
	struct span link = sysfile_link("/proc/%d/ns/user", tid);

	/* A kernel without user namespaces has no such link. */
	if (!link.at)
		return errno == ENOENT ? INITIAL_USER_NS : 0;
	span_take(&link, '[');
	return span_number(span_take(&link, ']'), 10).value;
}
