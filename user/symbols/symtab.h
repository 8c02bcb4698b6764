/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up the ELF symbols of a file and of its debug file. */
#ifndef VMPIN_SYMBOLS_SYMTAB_H
#define VMPIN_SYMBOLS_SYMTAB_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/* Returns the symbol that contains @address, under its public name if it has aliases, or NULL. */
const struct symbol *symtab_find(struct elf_file *file, uint64_t address);
const struct symbol *symtab_find_export(struct elf_file *file, const char *name);
void symtab_put_variables(struct elf_file *file, uint64_t start, uint64_t end,
			  struct message *reply);
void symtab_put_common_exports(struct elf_file *file, struct elf_file *other,
			       struct message *reply);

#endif
