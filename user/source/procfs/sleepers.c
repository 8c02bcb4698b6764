// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/sleepers.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/arena.h"
#include "source/procfs/fetch.h"
#include "source/procfs/lock_role.h"
#include "source/procfs/mounts.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

#define MAX_THREADS		64

/* Reading these files, or a descriptor's link, blocks while the thread's process is in exec. */
enum file_id {
	FILE_STAT,			/* read only to learn whether an exec blocks the files */
	FILE_WCHAN,
	FILE_SYSCALL,
	FILE_STACK,			/* last, since only root may read it */
	FILE_COUNT
};

/* Describes a thread that may hold or wait for a stuck mmap lock. */
struct thread {
	struct sleeper sleeper;
	enum lock_role role;
	bool readable;
	pid_t reads;			/* the process whose /proc memory files the thread reads */
};

struct scan {
	ARRAY(const struct process *) locked;
	ARRAY(struct thread) threads;
};

static const char *const memory_files[] = {
	"cmdline", "environ", "maps", "smaps", "smaps_rollup", "numa_maps", "pagemap", "mem",
	"map_files", "clear_refs", NULL
};

static bool is_involved(const struct scan *scan, pid_t pid, pid_t tid)
{
	array_for_each(process, &scan->locked)
		if ((*process)->actor.pid == pid || (*process)->lock->holder == tid)
			return true;
	return false;
}

static void consider_thread(struct scan *scan, pid_t tid, const struct task_status *status)
{
	struct sleeper *sleeper;

	if (status->state == 'Z' || status->state == 'X')
		return;
	if (status->state != 'D' && !is_involved(scan, status->tgid, tid))
		return;
	sleeper = &array_add(&scan->threads)->sleeper;
	sleeper->pid = status->tgid;
	sleeper->tid = tid;
	sleeper->state = status->state;
	sleeper->comm = sysfile_string("/proc/%d/comm", tid) ?: arena_strdup("");
}

static void consider_process(struct scan *scan, pid_t pid)
{
	struct task_status status;
	struct pids tids;

	if (task_read_status(pid, &status))
		return;
	consider_thread(scan, pid, &status);
	if (status.threads <= 1)
		return;
	tids = sysfile_list_numbers("/proc/%d/task", pid);
	array_for_each(tid, &tids)
		if (*tid != pid && !task_read_status(*tid, &status))
			consider_thread(scan, *tid, &status);
	free(tids.items);
}

/* Returns the ID in "/proc/ID/FILE" or "/proc/ID/task/TID/FILE" if FILE takes the mmap lock. */
static pid_t memory_file_owner(struct span path)
{
	pid_t id;

	if (!span_skip(&path, "/proc/"))
		return 0;
	id = span_number(span_take(&path, '/'), 10).value;
	if (span_skip(&path, "task/"))
		span_take(&path, '/');
	return matches_any(span_copy(path), memory_files) ? id : 0;
}

static void use_descriptor(struct thread *thread, struct maybe fd)
{
	struct task_status owner;
	struct span path;
	pid_t id;

	if (!fd.known || fd.value > INT_MAX)
		return;
	path = sysfile_link("/proc/%d/fd/%d", thread->sleeper.tid, (int)fd.value);
	id = memory_file_owner(path);
	if (!id || task_read_status(id, &owner))
		return;
	thread->reads = owner.tgid;
	thread->sleeper.reading = span_copy(path);
}

static size_t use_text(void *context, size_t index, unsigned int file, struct span text, bool last)
{
	struct thread *thread = &((struct scan *)context)->threads.items[index];

	if (!last)
		return 0;
	if (file == FILE_STAT)
		thread->readable = true;
	else if (file == FILE_WCHAN && !span_is(text, "0"))
		thread->sleeper.wchan = span_copy(text);
	else if (file == FILE_SYSCALL && thread->sleeper.state == 'D')
		use_descriptor(thread, parse_syscall_argument(text));
	else if (file == FILE_STACK)
		parse_kernel_stack(text, &thread->sleeper);
	return text.length;
}

static void read_threads(struct scan *scan)
{
	static const struct fetch_file files[FILE_COUNT] = {
		[FILE_STAT] = { "stat", 1 },
		[FILE_WCHAN] = { "wchan", SIZE_MAX },
		[FILE_SYSCALL] = { "syscall", SIZE_MAX },
		[FILE_STACK] = { "stack", SIZE_MAX },
	};
	struct pids pids = sysfile_list_numbers("/proc"), tids = {};

	array_for_each(pid, &pids)
		consider_process(scan, *pid);
	array_for_each(thread, &scan->threads)
		*array_add(&tids) = thread->sleeper.tid;
	fetch_run(&(const struct fetch){
		.tids = tids.items,
		.count = tids.count,
		.files = files,
		.file_count = FILE_COUNT,
		.patience_ms = EXEC_PATIENCE_MS,
		.context = scan,
		.on_text = use_text,
	});
	array_for_each(thread, &scan->threads)
		thread->role = lock_role_of(&thread->sleeper);
	free(tids.items);
	free(pids.items);
}

static bool uses_mm_of(const struct thread *thread, pid_t pid)
{
	return (thread->reads ?: thread->sleeper.pid) == pid;
}

/* The rwsem records only its latest reader, and that thread may have released the lock long ago. */
static pid_t guess_holder(const struct scan *scan, pid_t pid, pid_t latest)
{
	const struct thread *named = NULL, *best = NULL;

	array_for_each(thread, &scan->threads) {
		if (thread->sleeper.state == 'R' || thread->role == ROLE_QUEUED)
			continue;
		if (thread->sleeper.tid == latest)
			named = thread;
		if (uses_mm_of(thread, pid) &&
		    thread->role > (best ? best->role : ROLE_QUEUED))
			best = thread;
	}
	if (named && (!best || named->sleeper.state == 'D' || named->role >= best->role))
		return latest;
	return best ? best->sleeper.tid : 0;
}

enum list_order {
	ORDER_HOLDER,
	ORDER_BLOCKED,
	ORDER_QUEUED,
	ORDER_IDLE,
	ORDER_UNLISTED,
};

static enum list_order list_order_of(const struct thread *thread, const struct process *process)
{
	if (thread->sleeper.tid == process->lock->holder)
		return ORDER_HOLDER;
	if (thread->sleeper.pid != process->actor.pid || thread->sleeper.state == 'R')
		return ORDER_UNLISTED;
	if (thread->sleeper.state != 'D')
		return ORDER_IDLE;
	return thread->role == ROLE_QUEUED ? ORDER_QUEUED : ORDER_BLOCKED;
}

static void describe_lock(const struct scan *scan, const struct process *process)
{
	struct lock *lock = process->lock;
	pid_t pid = process->actor.pid;

	if (!lock->writer)
		lock->holder = guess_holder(scan, pid, lock->holder);
	for (enum list_order order = 0; order < ORDER_UNLISTED; order++)
		array_for_each(thread, &scan->threads)
			if (list_order_of(thread, process) == order &&
			    lock->threads.count < MAX_THREADS)
				*arena_add(&lock->threads) = thread->sleeper;
	array_for_each(thread, &scan->threads)
		if (uses_mm_of(thread, pid) && thread->role == ROLE_QUEUED &&
		    thread->sleeper.tid != lock->holder)
			*arena_add(&lock->queued) = thread->sleeper;
	array_for_each(thread, &scan->threads) {
		if (thread->sleeper.pid == pid && thread->readable) {
			mounts_read_suspects(thread->sleeper.tid, lock);
			break;
		}
	}
}

void sleepers_read(struct process *processes, size_t count)
{
	struct scan scan = {};

	for (size_t i = 0; i < count; i++)
		if (processes[i].lock)
			*array_add(&scan.locked) = &processes[i];
	if (scan.locked.count)
		read_threads(&scan);
	array_for_each(process, &scan.locked)
		describe_lock(&scan, *process);
	free(scan.threads.items);
	free(scan.locked.items);
}
