/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds separate debug files. libdwfl's own search is not used, because it opens whatever is at a
 * path and queries debuginfod servers.
 */
#ifndef VMPIN_SYMBOLS_DEBUG_FILE_H
#define VMPIN_SYMBOLS_DEBUG_FILE_H

#include "symbols/elf_file.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct elf_file *debug_file_by_build_id(const char *root, const void *build_id, size_t size);
/* Returns the debug file, or @file itself if @file has DWARF or no debug file is installed. */
struct elf_file *debug_file_of(struct elf_file *file);
/* Returns the table of symbols that RHEL's stripped files carry in .gnu_debugdata, or NULL. */
struct elf_file *debug_file_embedded(const struct elf_file *file);
/* Returns NULL if neither @file nor its debug file has DWARF. */
Dwarf *debug_file_dwarf(struct elf_file *file);

#endif
