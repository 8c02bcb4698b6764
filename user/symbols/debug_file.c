// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>

#include "model/stack.h"
#include "symbols/names.h"

#define LARGEST_TABLE (64 << 20)

static struct elf_file *open_with_build_id(const char *root, const char *path,
					   const void *build_id, size_t size)
{
	struct elf_file *file = elf_file_open(root, path);

	if (file && elf_file_has_build_id(file, build_id, size))
		return file;
	return *root ? open_with_build_id("", path, build_id, size) : NULL;
}

struct elf_file *debug_file_by_build_id(const char *root, const void *build_id, size_t size)
{
	const char *hex = name_of_build_id(build_id, size);

	if (!hex)
		return NULL;
	return open_with_build_id(root, scratch(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
						hex, hex + 2), build_id, size);
}

static const char *directory_of(const struct elf_file *file)
{
	return scratch("%.*s", (int)(base_name(file->path) - file->path), file->path);
}

static struct elf_file *open_linked(const struct elf_file *file, const char *path, GElf_Word crc)
{
	struct elf_file *debug;
	const char *contents;
	size_t size;

	if (file->build_id.size) {
		debug = open_with_build_id(file->root, path, file->build_id.data,
					   file->build_id.size);
		return debug == file ? NULL : debug;
	}
	debug = elf_file_open(file->root, path) ?: elf_file_open("", path);
	contents = debug ? elf_rawfile(debug->elf, &size) : NULL;
	return contents && crc32_z(0, (const Bytef *)contents, size) == crc ? debug : NULL;
}

static struct elf_file *follow_debuglink(const struct elf_file *file)
{
	const char *directory = directory_of(file);
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

	if (!link)
		return NULL;
	return open_linked(file, scratch("%s%s", directory, link), crc) ?:
	       open_linked(file, scratch("%s.debug/%s", directory, link), crc) ?:
	       open_linked(file, scratch(DEBUG_DIRECTORY "%s%s", directory, link), crc);
}

struct elf_file *debug_file_of(struct elf_file *file)
{
	if (!file->debug_sought && !elf_file_section_named(file, ".debug_info"))
		file->debug = debug_file_by_build_id(file->root, file->build_id.data,
						     file->build_id.size) ?: follow_debuglink(file);
	file->debug_sought = true;
	return file->debug ?: file;
}

struct elf_file *debug_file_embedded(const struct elf_file *file)
{
	const Elf_Data *packed = elf_rawdata(elf_file_section_named(file, ".gnu_debugdata"), NULL);
	size_t read = 0, size = 0;
	uint8_t *bytes;

	if (!packed)
		return NULL;
	bytes = xrealloc(NULL, LARGEST_TABLE);
	if (lzma_stream_buffer_decode(&(uint64_t){ 2 * LARGEST_TABLE }, 0, NULL, packed->d_buf, &read, packed->d_size,
				      bytes, &size, LARGEST_TABLE) == LZMA_OK && size)
		return elf_file_in_memory(xrealloc(bytes, size), size);
	free(bytes);
	return NULL;
}

/* Hides the unneeded sections first, because libdw decompresses every section that it knows. */
static Dwarf *begin_dwarf(const struct elf_file *file)
{
	static const char *const unwanted[] = {
		".debug_loc", ".debug_loclists", ".debug_macro", ".debug_macinfo", ".debug_aranges",
	};

	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++) {
		Elf_Scn *section = elf_file_section_named(file, unwanted[i]);
		GElf_Shdr header;

		if (gelf_getshdr(section, &header)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

/* dwz moves shared DWARF to a separate file. libdw would open that file without any check. */
static bool attach_common_part(const struct elf_file *file, Dwarf *dwarf)
{
	struct elf_file *common;
	const void *build_id;
	const char *path;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id);

	if (size <= 0)
		return !size;
	if (*path != '/')
		path = scratch("%s%s", directory_of(file), path);
	common = debug_file_by_build_id(file->root, build_id, size) ?:
		 open_with_build_id(file->root, path, build_id, size);
	if (!common || elf_file_section_named(common, ".gnu_debugaltlink"))
		return false;
	if (!common->dwarf)
		common->dwarf = begin_dwarf(common);
	dwarf_setalt(dwarf, common->dwarf);
	return common->dwarf;
}

Dwarf *debug_file_dwarf(struct elf_file *file)
{
	struct elf_file *debug = debug_file_of(file);

	if (!debug->dwarf_sought) {
		Dwarf *dwarf = begin_dwarf(debug);

		if (dwarf && attach_common_part(debug, dwarf))
			debug->dwarf = dwarf;
		debug->dwarf_sought = true;
	}
	return debug->dwarf;
}
