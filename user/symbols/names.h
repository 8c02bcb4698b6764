/* SPDX-License-Identifier: GPL-2.0 */
/* Names as a programmer wrote them. All results are scratch strings, or the file's own. */
#ifndef VMPIN_SYMBOLS_NAMES_H
#define VMPIN_SYMBOLS_NAMES_H

#include "symbols/elf_file.h"

const char *name_of_symbol(const struct symbol *symbol);
/* For a function or an inlined copy of one. @symbol, the function's own, may be NULL. */
const char *name_of_function(Dwarf_Die *function, const struct symbol *symbol);
/* In hex; NULL if it is empty. */
const char *name_of_build_id(const void *build_id, size_t size);

#endif
