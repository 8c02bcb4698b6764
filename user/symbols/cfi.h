/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file's call frame information (CFI), which says how to find a caller's registers. */
#ifndef VMPIN_SYMBOLS_CFI_H
#define VMPIN_SYMBOLS_CFI_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/* On every architecture, the DWARF numbers of the general registers are below this. */
#define GENERAL_COLUMNS	32
/* POWER's link register is not a general register, so it gets an extra column. */
#define LINK_COLUMN	GENERAL_COLUMNS
/* The return address always goes in this column, whatever its number in the file. */
#define RETURN_COLUMN	(LINK_COLUMN + 1)

/* Writes the reply to REQUEST_RULES. A register without a Dwarf_Op[] expression keeps its value. */
void cfi_put_rules(struct elf_file *file, uint64_t address, struct message *reply);

#endif
