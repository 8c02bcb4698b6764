// SPDX-License-Identifier: GPL-2.0
#include "source/procfs/mounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/arena.h"
#include "source/parse/mountinfo.h"
#include "source/sysfile.h"

#define FUSE_CONNECTIONS	"/sys/fs/fuse/connections/"
#define MAX_FILES		16
#define KERNEL_MINOR_BITS	20

struct candidate {
	uint64_t id, device;
	bool fuse;
	struct suspect_mount mount;
};

struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

static const char *const network_types[] = {
	"9p", "afs", "beegfs", "ceph", "cifs", "coda", "dvs", "gfs2", "gpfs", "lustre", "nfs",
	"nfs4", "ocfs2", "panfs", "pvfs2", "smb3", "virtiofs", "wekafs", NULL
};

static bool is_fuse(struct span type)
{
	return matches_any(span_copy(type), NAMES("fuse", "fuse.*", "fuseblk*"));
}

bool mount_has_server(struct span type)
{
	return is_fuse(type) || matches_any(span_copy(type), network_types);
}

static void list_candidates(pid_t tid, struct candidates *candidates)
{
	struct span text = sysfile_read("/proc/%d/mountinfo", tid);
	struct mount_entry entry;

	while (parse_mountinfo(&text, &entry)) {
		if (!mount_has_server(entry.type))
			continue;
		*array_add(candidates) = (struct candidate){
			.id = entry.id,
			.device = entry.major << KERNEL_MINOR_BITS | entry.minor,
			.fuse = is_fuse(entry.type),
			.mount.mount_point = mountinfo_unescape(entry.point),
			.mount.type = mountinfo_unescape(entry.type),
			.mount.source = mountinfo_unescape(entry.source),
		};
	}
}

static void add_file(struct suspect_mount *mount, struct span path)
{
	if (mount->files.count == MAX_FILES)
		return;
	array_for_each(file, &mount->files)
		if (span_is(path, *file))
			return;
	*arena_add(&mount->files) = span_copy(path);
}

static void add_open_files(pid_t tid, struct candidates *candidates)
{
	struct pids fds = sysfile_list_numbers("/proc/%d/fd", tid);

	array_for_each(fd, &fds) {
		struct span path = sysfile_link("/proc/%d/fd/%d", tid, *fd), info;
		struct maybe id;

		/* Reading the fdinfo of an io_uring or a device would take the driver's locks. */
		if (!path.length || *path.at != '/' || span_skip(&path, "/dev/"))
			continue;
		info = sysfile_read("/proc/%d/fdinfo/%d", tid, *fd);
		/* Only I/O on a mapped file holds the lock, and O_WRONLY rules out a mapping. */
		if ((span_number(span_field(info, "flags:"), 8).value & O_ACCMODE) == O_WRONLY)
			continue;
		id = span_number(span_field(info, "mnt_id:"), 10);
		array_for_each(candidate, candidates)
			if (id.known && candidate->id == id.value)
				add_file(&candidate->mount, path);
	}
	free(fds.items);
}

/* Ranks how likely the mount is to be blocking the process. Returns 0 if it is not suspected. */
static int likelihood(const struct suspect_mount *mount)
{
	if (mount->waiting.value)
		return mount->files.count ? 4 : 3;
	if (!mount->files.count)
		return 0;
	return mount->waiting.known ? 1 : 2;
}

static int compare_suspects(const void *a, const void *b)
{
	const struct suspect_mount *first = a, *second = b;

	return likelihood(second) - likelihood(first) ?:
	       strcmp(first->mount_point, second->mount_point);
}

void mounts_read_suspects(pid_t tid, struct lock *lock)
{
	struct candidates candidates = {};

	list_candidates(tid, &candidates);
	if (candidates.count)
		add_open_files(tid, &candidates);
	array_for_each(candidate, &candidates) {
		struct suspect_mount *mount = &candidate->mount;

		if (candidate->fuse)
			mount->waiting = sysfile_number(FUSE_CONNECTIONS "%" PRIu64 "/waiting",
							candidate->device);
		if (likelihood(mount))
			*arena_add(&lock->mounts) = *mount;
	}
	array_sort(lock->mounts.items, lock->mounts.count, sizeof(*lock->mounts.items),
		   compare_suspects);
	free(candidates.items);
}
