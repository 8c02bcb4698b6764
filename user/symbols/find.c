// SPDX-License-Identifier: GPL-2.0
#include "symbols/find.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbols/debug_file.h"
#include "symbols/names.h"

#define FIELDS_BEFORE_START_TIME	19
#define MOST_ROOTS			512

static ARRAY(char *) roots;

/* The server works in another folder than vmpin. */
void find_add_root(const char *root)
{
	char *folder = *root == '/' ? NULL : get_current_dir_name();

	if (roots.count < MOST_ROOTS)
		*array_add(&roots) = xasprintf("%s%s%s", folder ?: "", folder ? "/" : "", root);
	free(folder);
}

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
	/* A core file may tell no more than when it was written. */
	if (identity->mtime.known && !identity->inode)
		return (uint64_t)file->status.st_mtime <= identity->mtime.value && !identity->deleted;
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

/* A container may have had the root at any of the path's folders, or as the file itself. */
static struct elf_file *try_roots(const char *name, const struct identity *identity)
{
	struct elf_file *file = NULL;

	array_for_each(root, &roots) {
		if (access(*root, F_OK))
			continue;
		for (const char *rest = name; !file && rest; rest = strchr(rest + 1, '/'))
			file = try_path(*root, rest, identity);
		/* Without a build id, another file could pass for the one that a core file names. */
		if (!file && (identity->build_id_size || identity->inode))
			file = try_path(*root, "", identity);
		if (file)
			break;
	}
	return file;
}

/* RHEL links to a file by its build id, and debuginfod's clients keep what they have fetched. */
static struct elf_file *try_build_id(const struct identity *identity)
{
	const char *hex = name_of_build_id(identity->build_id, identity->build_id_size);

	if (!hex)
		return NULL;
	return try_path("", scratch("/usr/lib/.build-id/%.2s/%s", hex, hex + 2), identity) ?:
	       try_path("", scratch(DEBUG_DIRECTORY "/.build-id/%.2s/%s", hex, hex + 2), identity) ?:
	       try_path("", scratch("%s/.cache/debuginfod_client/%s/executable", getenv("HOME") ?: "", hex), identity);
}

static const char *problem_from(int error, const struct identity *identity)
{
	switch (error) {
	case ESTALE:
		return "rebuilt since";
	case ENOENT:
	case ENOTDIR:
		return identity->deleted ? "deleted" : "deleted, or in a container: try --sysroot";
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
	int error;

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
	error = errno;
	file = try_roots(name, identity) ?: try_build_id(identity);
	if (file)
		return file;
	*problem = problem_from(error, identity);
	file = debug_file_by_build_id(root, identity->build_id, identity->build_id_size);
	for (size_t i = 0; !file && i < roots.count; i++)
		file = debug_file_by_build_id(roots.items[i], identity->build_id, identity->build_id_size);
	return file;
}
