/* SPDX-License-Identifier: GPL-2.0 */
/* Runs in the server, and reads CPython's version from exported symbols, which strip keeps. */
#ifndef VMPIN_SYMBOLS_PYTHON_EXPORTS_H
#define VMPIN_SYMBOLS_PYTHON_EXPORTS_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

void python_put_version(struct elf_file *file, struct message *reply);

#endif
