/* SPDX-License-Identifier: GPL-2.0 */
/* Gives names as they are in the source. A result is a scratch string or points into the file. */
#ifndef VMPIN_SYMBOLS_NAMES_H
#define VMPIN_SYMBOLS_NAMES_H

#include "symbols/elf_file.h"

const char *name_of_symbol(const struct symbol *symbol);
/* Names a function or an inlined copy. @symbol is the function's ELF symbol, and may be NULL. */
const char *name_of_function(Dwarf_Die *function, const struct symbol *symbol);
/* Returns the build id in hex, or NULL if @size is 0. */
const char *name_of_build_id(const void *build_id, size_t size);

#endif
