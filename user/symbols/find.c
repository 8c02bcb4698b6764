// SPDX-License-Identifier: GPL-2.0
#include "symbols/find.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/debug_file.h"

#define FIELDS_BEFORE_START_TIME	19

static bool still_lives(pid_t pid, uint64_t start_time)
{
	FILE *stream = fopen(scratch("/proc/%d/stat", pid), "r");
	uint64_t tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK), ticks;
	char text[1024];
	const char *field;

	if (!stream)
		return false;
	text[fread(text, 1, sizeof(text) - 1, stream)] = '\0';
	fclose(stream);
	field = strrchr(text, ')');
	for (int i = 0; field && i <= FIELDS_BEFORE_START_TIME; i++)
		field = strchr(field + 1, ' ');
	return field && sscanf(field, "%" SCNu64, &ticks) == 1 && ticks == start_time / tick;
}

static bool is_same(const struct elf_file *file, const struct identity *identity, bool via_process)
{
	bool same_inode = file->status.st_ino == identity->inode;

	if (identity->build_id_size)
		return elf_file_has_build_id(file, identity->build_id, identity->build_id_size);
	if (identity->size.known && identity->mtime.known)
		return (uint64_t)file->status.st_size == identity->size.value &&
		       (uint64_t)file->status.st_mtime == identity->mtime.value &&
		       (same_inode || !identity->deleted);
	if (via_process)
		return same_inode;
	/*
	 * Outside the process's root, the path may lead to another file system or a reused inode.
	 * Only here are devices compared, since stat() gives a different one on btrfs and
	 * overlayfs.
	 */
	return same_inode && file->status.st_dev == identity->device && !identity->deleted;
}

static struct elf_file *try_path(const char *root, const char *path,
				 const struct identity *identity)
{
	struct elf_file *file = elf_file_open(root, path);

	if (file && !is_same(file, identity, *root)) {
		errno = ESTALE;
		return NULL;
	}
	return file;
}

/* A deleted file can still be opened through exe or map_files of a process that maps the file. */
static struct elf_file *try_links(pid_t pid, const char *root, const char *name,
				  const struct identity *identity)
{
	const char *process = scratch("/proc/%d", pid);
	struct elf_file *file = try_path(process, "/exe", identity);

	if (!file)
		file = try_path(process, scratch("/map_files/%" PRIx64 "-%" PRIx64,
						 identity->start, identity->end), identity);
	if (file) {
		file->root = xstrdup(root);
		file->path = xstrdup(name);
	}
	return file;
}

static const char *problem_from(int error, const struct identity *identity)
{
	switch (error) {
	case ESTALE:
		return "rebuilt since";
	case ENOENT:
	case ENOTDIR:
		return identity->deleted ? "deleted" : "deleted, or in a container";
	case ENODEV:
		return "not a regular file";
	case ENOEXEC:
		return "not an ELF file";
	default:
		return "not readable";
	}
}

struct elf_file *find_mapped_file(pid_t pid, uint64_t start_time, const char *name,
				  const struct identity *identity, const char **problem)
{
	struct elf_file *file = NULL;
	const char *root = "";

	*problem = NULL;
	if (!strcmp(name, "[vdso]"))
		return elf_file_vdso();
	if (still_lives(pid, start_time)) {
		root = scratch("/proc/%d/root", pid);
		file = try_path(root, name, identity);
		if (!file && identity->deleted)
			file = try_links(pid, root, name, identity);
	}
	if (!file)
		file = try_path("", name, identity);
	if (file)
		return file;
	*problem = problem_from(errno, identity);
	return debug_file_by_build_id(root, identity->build_id, identity->build_id_size);
}
