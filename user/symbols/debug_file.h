/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Separate debug files. libdwfl's own search is not used: it opens whatever is at a path, and
 * asks debuginfod servers.
 */
#ifndef VMPIN_SYMBOLS_DEBUG_FILE_H
#define VMPIN_SYMBOLS_DEBUG_FILE_H

#include "symbols/elf_file.h"

struct elf_file *debug_file_by_build_id(const char *root, const void *build_id, size_t size);
/* The file itself if it has DWARF, or if no debug file is installed. */
struct elf_file *debug_file_of(struct elf_file *file);
/* NULL if there is none. */
Dwarf *debug_file_dwarf(struct elf_file *file);

#endif
