/* SPDX-License-Identifier: GPL-2.0 */
/* Reads source lines and inlined calls from DWARF. */
#ifndef VMPIN_SYMBOLS_LINES_H
#define VMPIN_SYMBOLS_LINES_H

#include "symbols/symtab.h"

/* Writes (name, file, line) for each frame, innermost first. Returns false without DWARF for it. */
bool lines_put_frames(struct elf_file *file, uint64_t address, const struct symbol *symbol,
		      struct message *reply);

#endif
