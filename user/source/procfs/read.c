// SPDX-License-Identifier: GPL-2.0
#include "source/procfs.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/parse/smaps.h"
#include "source/procfs/fetch.h"
#include "source/procfs/pid_table.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

#define LARGEST_COUNT		3
#define LOCK_PATIENCE_MS	1000
/* This limit exceeds what exec allows. PR_SET_MM_MAP can make an environment a sparse terabyte. */
#define LONGEST_ENVIRON		(8 << 20)

enum file_id {
	FILE_MAPS,			/* only opened, to learn whether the process may be seen */
	FILE_STAT,
	FILE_LIMITS,
	FILE_CGROUP,
	FILE_CMDLINE,			/* takes the mmap lock, which the next two files may not */
	FILE_SMAPS,
	FILE_ENVIRON,			/* last: its mode may refuse a reader who sees the rest */
	FILE_COUNT
};

/* A process that is being read. */
struct subject {
	struct process *process;
	int *error;
	pid_t tid;			/* a thread that has the address space */
	struct task_status status;
	struct task_stat stat;		/* as it was when any wait began */
	struct smaps smaps;
};

struct batch {
	ARRAY(struct subject) subjects;
	struct pid_table table;
	unsigned int parts;
	bool ids_are_global;		/* the reader is in the initial user namespace */
};

void procfs_list(struct pids *pids)
{
	struct pids all = sysfile_list_numbers("/proc");
	/* getpid() would not do, because this /proc may belong to another pid namespace. */
	pid_t self = span_number(sysfile_link("/proc/self"), 10).value;

	array_for_each(pid, &all)
		if (*pid != self)
			*arena_add(pids) = *pid;
	free(all.items);
}

static void use_stat(struct subject *subject, struct span text)
{
	struct actor *actor = &subject->process->actor;
	struct usage *usage = &subject->process->usage;
	struct task_stat leader;

	if (!parse_stat(text, &subject->stat))
		return;
	if (subject->stat.heap_start)
		usage->heap_start = known(subject->stat.heap_start);
	if (subject->stat.stack_start)
		usage->stack_start = known(subject->stat.stack_start);

	leader = subject->stat;
	if (subject->tid != actor->pid &&
	    !parse_stat(sysfile_read("/proc/%d/stat", actor->pid), &leader))
		return;
	actor->comm = span_copy(leader.comm);
	actor->start_time = leader.start_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
	actor->forked = leader.flags & PF_FORKNOEXEC;
}

static void use_limits(struct process *process, struct span text)
{
	struct task_limits limits = parse_limits(text);

	process->usage.memlock = limits.memlock;
	process->usage.memlock_hard = limits.memlock_hard;
	process->usage.stack_limit = limits.stack;
	process->limits.nproc = limits.nproc;
}

static size_t use_text(void *context, size_t index, unsigned int file, struct span text, bool last)
{
	struct subject *subject = &((struct batch *)context)->subjects.items[index];

	if (file == FILE_SMAPS)
		return parse_smaps(text, &subject->smaps);
	if (!last)
		return 0;
	if (file == FILE_STAT)
		use_stat(subject, text);
	else if (file == FILE_LIMITS)
		use_limits(subject->process, text);
	else if (file == FILE_CGROUP)
		subject->process->limits.cgroup = parse_cgroup(text);
	else if (file == FILE_ENVIRON)
		subject->process->actor.env = parse_environ(text);
	return text.length;
}

/* /proc/PID/stat does not answer while the process is stuck in exec, nor do the process's links. */
static bool stat_answers(const struct subject *subject)
{
	return subject->stat.state;
}

static void use_status(struct batch *batch, const struct subject *subject)
{
	const struct creds *creds = &subject->status.creds;
	struct process *process = subject->process;
	struct usage *usage = &process->usage;
	struct fork_limits *limits = &process->limits;
	bool capable = creds->effective && stat_answers(subject) &&
		       task_user_ns(subject->tid) == INITIAL_USER_NS;

	process->actor.ppid = subject->status.ppid;
	process->actor.uid = creds->uid;
	usage->vm_pin = subject->status.pinned;
	usage->vm_lck = subject->status.locked;
	usage->rss = subject->status.resident;
	usage->ipc_lock = capable && has_capability(creds, CAP_IPC_LOCK);
	if (usage->memlock.known)
		usage->memlock_from = pid_table_memlock_origin(&batch->table, &process->actor,
							       usage->memlock.value);
	limits->user = pid_table_user_threads(&batch->table, creds->uid);
	limits->nproc_exempt = (!creds->uid && batch->ids_are_global) ||
			      (capable && (has_capability(creds, CAP_SYS_RESOURCE) ||
					   has_capability(creds, CAP_SYS_ADMIN)));
	/* SCHED_RESET_ON_FORK would show as a flag beside the policy. */
	limits->deadline = sched_getscheduler(subject->tid) == SCHED_DEADLINE;
}

static uint64_t size_of(const struct mapping *mapping)
{
	return mapping->end - mapping->start;
}

static bool is_named(const struct mapping *mapping, const char *name)
{
	return mapping->name && !strcmp(mapping->name, name);
}

static void rank_by_size(struct mappings *largest, const struct mapping *mapping)
{
	size_t place;

	if (largest->count < LARGEST_COUNT)
		arena_add(largest);
	else if (size_of(mapping) <= size_of(&largest->items[LARGEST_COUNT - 1]))
		return;
	for (place = largest->count - 1; place; place--) {
		if (size_of(&largest->items[place - 1]) >= size_of(mapping))
			break;
		largest->items[place] = largest->items[place - 1];
	}
	largest->items[place] = *mapping;
}

static void add_up(const struct mappings *maps, struct totals *totals)
{
	*totals = (struct totals){
		.hidden_bytes = known(0),
		.hidden_ranges = known(0),
		.charge = known(0),
	};
	array_for_each(mapping, maps) {
		if (mapping->flags & VMPIN_VM(DONTCOPY)) {
			totals->hidden_bytes.value += size_of(mapping);
			totals->hidden_ranges.value++;
		} else if (mapping->flags & VMPIN_VM(ACCOUNT)) {
			totals->charge.value += size_of(mapping);
			rank_by_size(&totals->largest, mapping);
		}
	}
}

/* Works out from the mappings the facts that the module would have supplied. */
static void survey_maps(struct process *process)
{
	const struct actor *actor = &process->actor;
	struct usage *usage = &process->usage;

	add_up(&process->maps, &process->totals);
	process->image = (struct image){
		.pid = actor->pid,
		.start_time = actor->start_time,
		.uid = actor->uid,
	};
	usage->map_count = known(process->maps.count);
	usage->heap_end = usage->heap_start;
	array_for_each(mapping, &process->maps) {
		if (is_named(mapping, "[heap]"))
			usage->heap_end = known(mapping->end);
		if ((mapping->flags & VMPIN_VM(EXEC)) &&
		    (mapping->inode || is_named(mapping, "[vdso]")))
			*arena_add(&process->image.code) = *mapping;
	}
}

static int use_maps(struct subject *subject)
{
	struct process *process = subject->process;
	struct task_status now;
	uint64_t size = 0;

	array_for_each(mapping, &subject->smaps.maps)
		size += mapping->end - mapping->start;
	process->maps_changed = subject->smaps.changed;
	if (size != subject->status.size.value) {
		/* When a process exits, its smaps just ends. */
		if (task_read_status(subject->tid, &now) || !now.size.known)
			return -ESRCH;
		process->maps_changed |= size != now.size.value;
	}
	process->maps = subject->smaps.maps;
	survey_maps(process);
	return 0;
}

static bool read_stat_again(const struct subject *subject, struct task_stat *stat)
{
	return stat_answers(subject) &&
	       parse_stat(sysfile_read("/proc/%d/stat", subject->tid), stat);
}

static void note_wait(void *context, size_t index)
{
	struct subject *subject = &((struct batch *)context)->subjects.items[index];

	read_stat_again(subject, &subject->stat);
}

/*
 * A busy lock holder changes the memory, or runs only in the kernel, as in a long fork. CPU time
 * alone shows nothing, because the other threads of a stuck rank go on polling.
 */
static bool has_moved(const struct subject *subject)
{
	const struct task_stat *then = &subject->stat;
	struct task_stat now;

	if (!read_stat_again(subject, &now))
		return false;
	return now.size != then->size || now.resident_pages != then->resident_pages ||
	       now.major_faults != then->major_faults ||
	       (now.user_ticks == then->user_ticks &&
		now.system_ticks - then->system_ticks > (uint64_t)sysconf(_SC_CLK_TCK) / 4);
}

static void use_lock(const struct subject *subject, const struct fetch_result *result)
{
	struct process *process = subject->process;

	process->lock = arena_alloc(sizeof(*process->lock));
	process->lock->waited_ms = result->waited_ms;
	process->lock->stuck = result->unbroken && !has_moved(subject);
	if (!process->actor.comm)
		process->actor.comm = sysfile_string("/proc/%d/comm", process->actor.pid);
}

static int failure_of(const struct fetch_result *result)
{
	int error = task_error(-result->error);

	if (error == -ETIMEDOUT || (error == -EACCES && result->file == FILE_ENVIRON))
		return 0;
	return error;
}

static void use_result(void *context, size_t index, const struct fetch_result *result)
{
	struct batch *batch = context;
	struct subject *subject = &batch->subjects.items[index];

	*subject->error = failure_of(result);
	if (*subject->error)
		return;
	use_status(batch, subject);
	if (result->error == -ETIMEDOUT)
		use_lock(subject, result);
	else if (batch->parts)
		*subject->error = use_maps(subject);
}

static void add_subject(struct batch *batch, struct process *process, int *error)
{
	struct subject subject = { .process = process, .error = error };
	pid_t pid = process->actor.pid;

	subject.tid = pid_table_status(&batch->table, pid, &subject.status) ?:
		      task_find_live(pid, &subject.status);
	if (subject.tid < 0) {
		*error = subject.tid;
		return;
	}
	/* The id of a thread stands for its process. */
	process->actor.pid = subject.status.tgid;
	*array_add(&batch->subjects) = subject;
}

void procfs_read(struct process *processes, int *errors, size_t count, unsigned int parts)
{
	const struct fetch_file files[FILE_COUNT] = {
		[FILE_MAPS] = { "maps", 0 },
		[FILE_STAT] = { "stat", SIZE_MAX },
		[FILE_LIMITS] = { "limits", SIZE_MAX },
		[FILE_CGROUP] = { "cgroup", SIZE_MAX },
		[FILE_CMDLINE] = { "cmdline", 1 },
		[FILE_SMAPS] = { parts == PROCFS_CODE ? "maps" : "smaps", parts ? SIZE_MAX : 0 },
		[FILE_ENVIRON] = { "environ", LONGEST_ENVIRON },
	};
	struct batch batch = {
		.parts = parts,
		.ids_are_global = task_user_ns(getpid()) == INITIAL_USER_NS,
	};
	struct pids tids = {};

	if (parts != PROCFS_CODE)
		pid_table_read(&batch.table);
	for (size_t i = 0; i < count; i++)
		add_subject(&batch, &processes[i], &errors[i]);
	array_for_each(subject, &batch.subjects)
		*array_add(&tids) = subject->tid;
	fetch_run(&(const struct fetch){
		.tids = tids.items,
		.count = tids.count,
		.files = files,
		.file_count = FILE_COUNT,
		.patience_ms = LOCK_PATIENCE_MS,
		.context = &batch,
		.on_text = use_text,
		.on_wait = note_wait,
		.on_result = use_result,
	});
	free(tids.items);
	free(batch.subjects.items);
	pid_table_free(&batch.table);
}

char *procfs_read_comm(pid_t pid)
{
	struct task_status status;

	return task_find_visible(pid, &status) < 0 ? NULL : sysfile_string("/proc/%d/comm", pid);
}
