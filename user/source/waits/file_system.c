// SPDX-License-Identifier: GPL-2.0
/* Long sleeps in a file system. Neither the file nor its mount is touched. */
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "job/wait/wait.h"
#include "source/parse/mountinfo.h"
#include "source/procfs/mounts.h"
#include "source/sysfile.h"
#include "source/waits/follow.h"

#define BY_DESCRIPTOR "read*v", "read", "write*", "pread*", "pwrite*", "fsync", "fdatasync", "fstat", \
		      "getdents64", "ftruncate", "fallocate"
#define BY_PATH_AT "openat", "newfstatat", "statx", "faccessat*", "mkdirat", "unlinkat", "renameat*", \
		   "readlinkat"
#define BY_PATH "open", "stat", "lstat", "statfs", "access", "mkdir", "unlink", "rename", "chdir", "execve"

static size_t needs(const struct following *wait, uint64_t *address)
{
	*address = wait->arguments[matches_any(wait->call, NAMES(BY_PATH_AT))];
	return wait->thread->asleep.value >= WAIT_LONG_NS && !matches_any(wait->call, NAMES(BY_DESCRIPTOR)) ?
	       PATH_MAX : 0;
}

static const char *file_of(const struct following *wait)
{
	int folder = matches_any(wait->call, NAMES(BY_PATH)) ? AT_FDCWD : (int)wait->arguments[0];
	const char *path = scratch("%.*s", (int)wait->memory.size, wait->memory.size ? (char *)wait->memory.data : "");
	struct span start;

	if (*path == '/')
		return path;
	start = folder == AT_FDCWD ? sysfile_link("/proc/%d/cwd", wait->thread->tid) :
				     sysfile_link("/proc/%d/fd/%d", wait->thread->tid, folder);
	if (!start.length || *start.at != '/' || (!*path && folder == AT_FDCWD))
		return NULL;
	return scratch("%s%s%s", span_copy(start), *path && start.length > 1 ? "/" : "", path);
}

/* Returns the last of the deepest mounts that the file's name lies under. */
static struct mount_entry mount_of(const struct following *wait, const char *file)
{
	struct span text = sysfile_read("/proc/%d/mountinfo", wait->thread->tid);
	struct mount_entry entry, deepest = {};

	while (parse_mountinfo(&text, &entry)) {
		const char *point = mountinfo_unescape(entry.point);
		size_t length = strlen(point);

		if (starts_with(file, point) && (length == 1 || !file[length] || file[length] == '/') &&
		    entry.point.length >= deepest.point.length)
			deepest = entry;
	}
	return deepest;
}

static bool follow(struct following *wait)
{
	const char *file = wait->thread->asleep.value >= WAIT_LONG_NS ? file_of(wait) : NULL;
	struct target *target = &wait->target;
	struct mount_entry mount;

	if (!file || starts_with(file, "/dev/") || starts_with(file, "/proc/") || starts_with(file, "/sys/") ||
	    matches_any(sysfile_string("/proc/%d/wchan", wait->thread->tid), NAMES("wait_for_partner", "*fifo*")))
		return false;
	mount = mount_of(wait, file);
	/* A local file system does not sleep in a way that a signal can end, but a FIFO in it does. */
	if (!mount.point.length || (wait->thread->state != 'D' && !mount_has_server(mount.type)))
		return false;
	target->kind = TARGET_FILE_SYSTEM;
	target->file = span_copy(span_of(file));
	target->mount = mountinfo_unescape(mount.point);
	target->mount_type = mountinfo_unescape(mount.type);
	target->name = scratch("the %s file system at %s", target->mount_type, target->mount);
	return true;
}

const struct follower follow_file_system = { NAMES(BY_DESCRIPTOR, BY_PATH_AT, BY_PATH), needs, follow };
