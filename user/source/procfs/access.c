// SPDX-License-Identifier: GPL-2.0
/* Reads the inputs of the kernel's ptrace checks from /proc. procfs.h declares the functions. */
#include "source/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/arena.h"
#include "source/procfs/task.h"
#include "source/sysfile.h"

/* This bound exceeds any real chain of ancestors, and ends a cycle made by a reused pid. */
#define MAX_GENERATIONS	65536

struct task {
	pid_t tid;
	struct task_status status;
};

static int read_task(pid_t pid, struct task *task)
{
	task->tid = task_find_visible(pid, &task->status);
	if (task->tid < 0)
		return task->tid;
	task->status.creds.user_ns = task_user_ns(task->tid);
	task->status.creds.label = parse_label(sysfile_read("/proc/%d/attr/current", task->tid));
	return 0;
}

static struct creds *copy_creds(const struct task *task)
{
	return arena_memdup(&task->status.creds, sizeof(task->status.creds));
}

char *procfs_read_label(pid_t pid)
{
	struct task task;

	return read_task(pid, &task) ? NULL : task.status.creds.label;
}

static bool ids_match(const struct creds *tracer, const struct creds *target)
{
	return tracer->uid == target->uid && tracer->uid == target->euid &&
	       tracer->uid == target->suid && tracer->gid == target->gid &&
	       tracer->gid == target->egid && tracer->gid == target->sgid;
}

static int step_to_parent(int ns)
{
	int parent = ioctl(ns, NS_GET_PARENT);

	close(ns);
	return parent;
}

/*
 * Returns whether the tracer has CAP_SYS_PTRACE in the target's user namespace, or with @outer in
 * its parent. Capabilities extend to child namespaces, and a namespace's owner has all of them.
 */
static bool is_capable(const struct creds *tracer, const struct task *target, bool outer)
{
	bool has_it = has_capability(tracer, CAP_SYS_PTRACE), owns_child = false;
	struct stat inode;
	uid_t owner;
	int ns;

	if (tracer->user_ns == target->status.creds.user_ns)
		return has_it && !outer;
	ns = open(scratch("/proc/%d/ns/user", target->tid), O_RDONLY | O_CLOEXEC);
	if (ns >= 0 && outer)
		ns = step_to_parent(ns);
	for (; ns >= 0; ns = step_to_parent(ns)) {
		if (!fstat(ns, &inode) && inode.st_ino == tracer->user_ns) {
			close(ns);
			return has_it || owns_child;
		}
		owns_child = !ioctl(ns, NS_GET_OWNER_UID, &owner) && owner == tracer->euid;
	}
	return false;
}

/* Returns whether the target's user namespace maps root to a uid other than @uid. */
static bool has_other_root(const struct task *target, uid_t uid)
{
	struct span map;

	/* Read from inside the namespace, uid_map shows the parent namespace's ids instead. */
	if (target->status.creds.user_ns == task_user_ns(getpid()))
		return false;
	map = sysfile_read("/proc/%d/uid_map", target->tid);
	while (map.length) {
		struct span line = span_take(&map, '\n');

		if (span_is(span_take_word(&line), "0"))
			return span_take_number(&line).value != uid;
	}
	return false;
}

/*
 * The /proc files of an undumpable process belong to root of the namespace where the process last
 * called exec. A process that runs as that root therefore always looks dumpable.
 */
static int add_memory_facts(const struct creds *tracer, const struct task *target, uint32_t *facts)
{
	const struct creds *creds = &target->status.creds;
	bool left_namespace = false;
	struct stat file;

	if (stat(scratch("/proc/%d/status", target->tid), &file))
		return task_error(errno);
	if (file.st_uid == creds->euid && file.st_gid == creds->egid)
		*facts |= VMPIN_FACT_DUMPABLE;
	else
		left_namespace = has_other_root(target, file.st_uid);
	if (is_capable(tracer, target, left_namespace))
		*facts |= VMPIN_FACT_CAPABLE_MM;
	return 0;
}

/* As in Yama, a process counts as its own descendant. */
static bool descends_from(struct task_status status, pid_t ancestor)
{
	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		if (status.tgid == ancestor || status.ppid == ancestor)
			return true;
		if (!status.ppid || task_read_status(status.ppid, &status))
			break;
	}
	return false;
}

static void add_tracing_facts(const struct task *tracer, pid_t thread, struct access *access)
{
	struct task_status status;

	access->facts |= VMPIN_FACT_TRACED;
	access->traced_by = task_read_status(thread, &status) ? thread : status.tgid;
	if (access->traced_by == tracer->status.tgid)
		access->facts |= VMPIN_FACT_TRACED_BY_PROCESS;
	if (thread == tracer->tid)
		access->facts |= VMPIN_FACT_TRACED_BY_THREAD;
}

int procfs_read_access(pid_t tracer_pid, pid_t target_pid, struct access *access)
{
	struct task tracer, target;
	int error = read_task(tracer_pid, &tracer) ?: read_task(target_pid, &target);

	if (error)
		return error;
	*access = (struct access){ .tracer = copy_creds(&tracer), .target = copy_creds(&target) };
	if (tracer.status.tgid == target.status.tgid)
		access->facts |= VMPIN_FACT_SAME_PROCESS;
	if (ids_match(access->tracer, access->target))
		access->facts |= VMPIN_FACT_SAME_IDS;
	if (access->tracer->user_ns == access->target->user_ns)
		access->facts |= VMPIN_FACT_SAME_USER_NS;
	if (!(access->target->permitted & ~access->tracer->permitted))
		access->facts |= VMPIN_FACT_CAPS_COVER;
	if (is_capable(access->tracer, &target, false))
		access->facts |= VMPIN_FACT_CAPABLE;
	if (descends_from(target.status, tracer.status.tgid))
		access->facts |= VMPIN_FACT_DESCENDANT;
	if (tracer.status.seccomp == SECCOMP_MODE_FILTER)
		access->facts |= VMPIN_FACT_TRACER_SECCOMP;
	if (target.status.tracer)
		add_tracing_facts(&tracer, target.status.tracer, access);
	return add_memory_facts(access->tracer, &target, &access->facts);
}
