// SPDX-License-Identifier: GPL-2.0
/* The part of procfs.h that gives the inputs of the kernel's ptrace checks. */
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

/* More than any real line of descent. It ends a loop made by a reused pid. */
#define MAX_GENERATIONS	65536

struct party {
	pid_t tid;
	struct task_status status;
};

static int read_party(pid_t pid, struct party *party)
{
	party->tid = task_find_visible(pid, &party->status);
	if (party->tid < 0)
		return party->tid;
	party->status.creds.user_ns = task_user_ns(party->tid);
	party->status.creds.label = parse_label(sysfile_read("/proc/%d/attr/current", party->tid));
	return 0;
}

static struct creds *copy_creds(const struct party *party)
{
	return arena_memdup(&party->status.creds, sizeof(party->status.creds));
}

char *procfs_read_label(pid_t pid)
{
	struct party party;

	return read_party(pid, &party) ? NULL : party.status.creds.label;
}

static bool ids_match(const struct creds *tracer, const struct creds *target)
{
	return tracer->uid == target->uid && tracer->uid == target->euid &&
	       tracer->uid == target->suid && tracer->gid == target->gid &&
	       tracer->gid == target->egid && tracer->gid == target->sgid;
}

/* Replaces the descriptor of a user namespace with that of its parent, or with -1. */
static int climb(int ns)
{
	int parent = ioctl(ns, NS_GET_PARENT);

	close(ns);
	return parent;
}

/*
 * Whether the tracer has CAP_SYS_PTRACE in the target's user namespace, or with @outer in its
 * parent. A capability reaches down, and whoever made a namespace has them all there.
 */
static bool is_capable(const struct creds *tracer, const struct party *target, bool outer)
{
	bool has_it = has_capability(tracer, CAP_SYS_PTRACE), owns_child = false;
	struct stat inode;
	uid_t owner;
	int ns;

	if (tracer->user_ns == target->status.creds.user_ns)
		return has_it && !outer;
	ns = open(scratch("/proc/%d/ns/user", target->tid), O_RDONLY | O_CLOEXEC);
	if (ns >= 0 && outer)
		ns = climb(ns);
	for (; ns >= 0; ns = climb(ns)) {
		if (!fstat(ns, &inode) && inode.st_ino == tracer->user_ns) {
			close(ns);
			return has_it || owns_child;
		}
		owns_child = !ioctl(ns, NS_GET_OWNER_UID, &owner) && owner == tracer->euid;
	}
	return false;
}

/* Whether the target's user namespace has a root, and that is not the reader's @uid. */
static bool has_other_root(const struct party *target, uid_t uid)
{
	struct span map;

	/* From inside, the map gives the ids of the parent namespace. */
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
 * The files of a process that is not dumpable belong to the root of the namespace where it last
 * called exec. So one that runs as that root cannot be told from a dumpable one.
 */
static int add_memory_facts(const struct creds *tracer, const struct party *target, uint32_t *facts)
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

/* As Yama has it, a process descends from itself. */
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

static void add_tracing_facts(const struct party *tracer, pid_t thread, struct access *access)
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
	struct party tracer, target;
	int error = read_party(tracer_pid, &tracer) ?: read_party(target_pid, &target);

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
