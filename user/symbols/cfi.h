/* SPDX-License-Identifier: GPL-2.0 */
/* A file's call frame information: how to find a caller's registers. */
#ifndef VMPIN_SYMBOLS_CFI_H
#define VMPIN_SYMBOLS_CFI_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/* The general registers of every machine have lower DWARF numbers. */
#define GENERAL_COLUMNS	32
/* POWER's link register, which is no general one. */
#define LINK_COLUMN	GENERAL_COLUMNS
/* The column of the return address, whatever number the file gives it. */
#define RETURN_COLUMN	(LINK_COLUMN + 1)

/* An expression is Dwarf_Op[]. A register without one keeps its value. */
void cfi_put_rules(struct elf_file *file, uint64_t address, struct message *reply);

#endif
