/* SPDX-License-Identifier: GPL-2.0 */
/* Holds an ELF file that the server has open. The tables derived from it are built on first use. */
#ifndef VMPIN_SYMBOLS_ELF_FILE_H
#define VMPIN_SYMBOLS_ELF_FILE_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include "model/mapping.h"

struct symbol {
	const char *name;
	uint64_t address, size;
	uint64_t max_end;		/* the highest end of this symbol and all earlier ones */
	bool is_function, is_weak, is_exported;
};

struct elf_file {
	Elf *elf;
	struct stat status;
	struct blob build_id;
	/* The debug file is sought near @path, under @root: a process's root directory, or "". */
	const char *root, *path;

	bool debug_sought, dwarf_sought, cfi_sought;
	struct elf_file *debug;
	Dwarf *dwarf;
	Dwarf_CFI *cfi;
	struct symtab *symtab;
	struct die_ranges *units;
};

/* Opens @path under @root if it is a regular ELF file. Otherwise returns NULL and sets errno. */
struct elf_file *elf_file_open(const char *root, const char *path);
/* Takes over @bytes. */
struct elf_file *elf_file_in_memory(void *bytes, size_t size);
/* Returns the server's own vDSO, which equals that of every process with the same word size. */
struct elf_file *elf_file_vdso(void);

bool elf_file_has_build_id(const struct elf_file *file, const void *build_id, size_t size);
bool elf_file_is_program(const struct elf_file *file);
/* Each returns the first section with that name or type that has contents, or NULL. */
Elf_Scn *elf_file_section_named(const struct elf_file *file, const char *name);
Elf_Scn *elf_file_section_of_type(const struct elf_file *file, GElf_Word type);
/* Returns the bytes that the file stores for @address, or NULL. */
void *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t size);

#endif
