/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file that the server has open. What is derived from it is made at first use. */
#ifndef VMPIN_SYMBOLS_ELF_FILE_H
#define VMPIN_SYMBOLS_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "model/mapping.h"

struct symbol {
	const char *name;
	uint64_t address, size;
	uint64_t reach;			/* the highest end of this symbol and those before it */
	bool is_function, is_weak, is_exported;
};

struct elf_file {
	Elf *elf;
	struct stat status;
	struct blob build_id;
	/* Where to look for its debug file: a process's root directory or "", and a path in it. */
	const char *root, *path;

	bool debug_sought, dwarf_sought, cfi_sought;
	struct elf_file *debug;
	Dwarf *dwarf;
	Dwarf_CFI *cfi;
	struct symtab *symtab;
	struct die_ranges *units;
};

/* Opens @root@path if it is a regular ELF file. Otherwise NULL, and errno says why. */
struct elf_file *elf_file_open(const char *root, const char *path);
/* The server's own, which is that of every process of its word size. */
struct elf_file *elf_file_vdso(void);

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t size);
bool elf_file_is_program(const struct elf_file *file);
/* The first section of that name or type that has contents, or NULL. */
Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, GElf_Word type);

#endif
