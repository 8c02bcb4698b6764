// SPDX-License-Identifier: GPL-2.0
#include "cmd/run/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "lib/arena.h"
#include "lib/child.h"
#include "source/parse/mountinfo.h"
#include "source/procfs.h"
#include "source/sysfile.h"
#include "symbols/find.h"

#define MOST_HELD	256
/* The copies count against the job's memory. */
#define MOST_BYTES	(128 << 20)
#define COPY_NS		(5 * NSEC_PER_SEC)

struct copy {
	const char *path;
	uint64_t room;
};

void roots_add_arguments(char *const *command)
{
	for (; *command; command++) {
		for (struct span rest = span_of(*command); rest.length;) {
			struct span part = { rest.at, strcspn(rest.at, ":,= ") };

			if (part.length > 1 && *part.at != '-')
				find_add_root(span_copy(part));
			span_take(&rest, rest.at[part.length]);
		}
	}
}

static bool is_new(struct roots *roots, const char *key)
{
	roots->seen = roots->seen ?: json_object();
	return roots->held < MOST_HELD && !json_object_get(roots->seen, key) &&
	       !json_object_set_nocheck(roots->seen, key, json_true());
}

/* The child that reads symbols has none of vmpin's descriptors, so it goes through /proc. */
static void hold(struct roots *roots, int fd)
{
	if (fd < 0)
		return;
	find_add_root(scratch("/proc/%d/fd/%d", getpid(), fd));
	roots->held++;
}

static void copy_in_child(const void *context)
{
	const struct copy *copy = context;
	struct stat file;
	int fd;

	if (stat(copy->path, &file) || !S_ISREG(file.st_mode) || (uint64_t)file.st_size > copy->room)
		return;
	fd = open(copy->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (sendfile(KEPT_DESCRIPTOR, fd, NULL, file.st_size) == file.st_size &&
	    !futimens(KEPT_DESCRIPTOR, (struct timespec[]){ file.st_atim, file.st_mtim }))
		child_send(PARENT_SOCKET, &file.st_size, sizeof(file.st_size));
}

static void copy_file(struct roots *roots, const char *path)
{
	int fd = memfd_create("copy", MFD_CLOEXEC);
	off_t *copied = NULL;
	struct child copier;
	ssize_t size = -1;

	if (child_start_keeping(&copier, copy_in_child, &(struct copy){ path, MOST_BYTES - roots->copied_bytes }, fd)) {
		size = child_receive(copier.socket, monotonic_ns() + COPY_NS, (void **)&copied);
		child_stop(&copier, size == -ETIMEDOUT);
	}
	if (size > 0) {
		roots->copied_bytes += *copied;
		hold(roots, fd);
	} else {
		close(fd);
	}
	roots->held = size == -ETIMEDOUT ? MOST_HELD : roots->held;
	free(copied);
}

/* Apptainer mounts an image through a FUSE server, which ends with the container. */
static bool has_passing_root(pid_t pid)
{
	struct span text = sysfile_read("/proc/%d/mountinfo", pid);
	struct mount_entry mount;

	while (parse_mountinfo(&text, &mount))
		if ((span_is(mount.point, "/") || span_is(mount.point, "/usr")) &&
		    matches_any(span_copy(mount.type), NAMES("fuse*", "overlay")))
			return true;
	return false;
}

static void copy_code(struct roots *roots, pid_t pid)
{
	struct process process = { .actor.pid = pid };
	int error;

	procfs_read(&process, &error, 1, PROCFS_CODE);
	array_for_each(mapping, &process.image.code)
		if (starts_with(mapping->name, "/") && is_new(roots, scratch("%u %s", mapping->device, mapping->name)))
			copy_file(roots, scratch("/proc/%d/root%s", pid, mapping->name));
}

void roots_hold(struct roots *roots, const struct pids *pids)
{
	const char *own = span_copy(sysfile_link("/proc/self/ns/mnt"));

	array_for_each(pid, pids) {
		struct span link = sysfile_link("/proc/%d/ns/mnt", *pid);
		const char *space = link.at && !span_is(link, own) ? span_copy(link) : NULL;
		const char *program = space ? span_copy(sysfile_link("/proc/%d/exe", *pid)) : NULL;

		/* A starter makes the namespace first and its root later, so each program is a new chance. */
		if (!space || !is_new(roots, scratch("%s %s", space, program)))
			continue;
		/* The mounts stay attached to each other only while their namespace lives. */
		if (open(scratch("/proc/%d/ns/mnt", *pid), O_RDONLY | O_CLOEXEC) >= 0)
			hold(roots, open(scratch("/proc/%d/root", *pid), O_PATH | O_CLOEXEC));
		if (has_passing_root(*pid))
			copy_code(roots, *pid);
	}
}
