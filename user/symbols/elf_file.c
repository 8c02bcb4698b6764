// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static ARRAY(struct elf_file *) open_files;

static struct elf_file *wrap(Elf *elf, const char *root, const char *path)
{
	struct elf_file *file;
	const void *build_id;
	ssize_t size;

	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		errno = ENOEXEC;
		return NULL;
	}
	file = xzalloc(sizeof(*file));
	file->elf = elf;
	file->root = xstrdup(root);
	file->path = xstrdup(path);
	size = dwelf_elf_gnu_build_id(elf, &build_id);
	if (size > 0)
		file->build_id = (struct blob){ xcopy(build_id, size), size };
	*array_add(&open_files) = file;
	return file;
}

static Elf *map_elf(int handle)
{
	int fd = open(scratch("/proc/self/fd/%d", handle), O_RDONLY);
	char magic[SELFMAG];
	Elf *elf = NULL;

	if (fd < 0)
		return NULL;
	/* On a dead file system, block in read(), not in a fault that holds the mmap lock. */
	if (read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (elf)
		elf_cntl(elf, ELF_C_FDREAD);
	close(fd);
	errno = ENOEXEC;
	return elf;
}

static struct elf_file *open_handle(int handle, const char *root, const char *path)
{
	struct elf_file *file;
	struct stat status;
	Elf *elf;

	if (fstat(handle, &status))
		return NULL;
	if (!S_ISREG(status.st_mode) || status.st_size < EI_NIDENT) {
		errno = S_ISREG(status.st_mode) ? ENOEXEC : ENODEV;
		return NULL;
	}
	array_for_each(old, &open_files)
		if ((*old)->status.st_dev == status.st_dev &&
		    (*old)->status.st_ino == status.st_ino)
			return *old;
	elf = map_elf(handle);
	file = elf ? wrap(elf, root, path) : NULL;
	if (file)
		file->status = status;
	return file;
}

struct elf_file *elf_file_open(const char *root, const char *path)
{
	/* O_PATH does not run the open() of a device or a FIFO. */
	int handle = open(scratch("%s%s", root, path), O_PATH);
	struct elf_file *file;
	int error;

	if (handle < 0)
		return NULL;
	file = open_handle(handle, root, path);
	error = errno;
	close(handle);
	errno = error;
	return file;
}

struct elf_file *elf_file_in_memory(void *bytes, size_t size)
{
	return wrap(elf_memory(bytes, size), "", "/");
}

struct elf_file *elf_file_vdso(void)
{
	const void *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	ElfW(Ehdr) header;
	size_t size;

	if (!vdso)
		return NULL;
	memcpy(&header, vdso, sizeof(header));
	size = header.e_shoff + header.e_shnum * header.e_shentsize;
	return elf_file_in_memory(xcopy(vdso, size), size);
}

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t size)
{
	return size && file->build_id.size == size && !memcmp(file->build_id.data, build_id, size);
}

bool elf_file_is_program(const struct elf_file *file)
{
	Elf_Data *dynamic = elf_getdata(elf_file_section_of_type(file, SHT_DYNAMIC), NULL);
	GElf_Dyn entry;

	/* Only a program has DT_DEBUG, where the dynamic linker puts its list for debuggers. */
	for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_DEBUG)
			return true;
	return false;
}

Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name))
			break;
	return section;
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, GElf_Word type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			break;
	return section;
}

void *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t size)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		uint64_t offset = address - header.p_vaddr;
		Elf_Data *data;

		if (header.p_type != PT_LOAD || offset >= header.p_filesz)
			continue;
		data = elf_getdata_rawchunk(file->elf, (int64_t)(header.p_offset + offset), size, ELF_T_BYTE);
		return data ? data->d_buf : NULL;
	}
	return NULL;
}
