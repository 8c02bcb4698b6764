/* SPDX-License-Identifier: GPL-2.0 */
/* The ELF symbols of a file and of its debug file. */
#ifndef VMPIN_SOURCE_SYMBOLS_SYMTAB_H
#define VMPIN_SOURCE_SYMBOLS_SYMTAB_H

#include "source/symbols/elf_file.h"
#include "source/symbols/wire.h"

struct symbol {
	const char *name;
	uint64_t address, size;
	uint64_t reach;			/* the highest end of this symbol and those before it */
	bool is_function, is_weak, is_exported;
};

/* The symbol that holds the address, under its best known name; or NULL. */
const struct symbol *symtab_find(struct elf_file *file, uint64_t address);
void symtab_put_variables(struct elf_file *file, uint64_t start, uint64_t end,
			  struct message *reply);
void symtab_put_common_exports(struct elf_file *file, struct elf_file *other,
			       struct message *reply);

#endif
