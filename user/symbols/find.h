/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the very file that a process mapped. */
#ifndef VMPIN_SYMBOLS_FIND_H
#define VMPIN_SYMBOLS_FIND_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/*
 * Sets @problem to why it is not to be had, or to NULL. A file that comes with a problem is only
 * the debug file of the one that was mapped.
 */
struct elf_file *find_mapped_file(pid_t pid, uint64_t start_time, const char *name,
				  const struct identity *identity, const char **problem);

#endif
