/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the exact file that a process mapped, even if its path now leads to another file. */
#ifndef VMPIN_SYMBOLS_FIND_H
#define VMPIN_SYMBOLS_FIND_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/* Has a file that is not where it was be sought at @root too, under each ending of its path. */
void find_add_root(const char *root);

/*
 * Sets @problem to the reason why the mapped file is unavailable, or to NULL. If a file is returned
 * together with a problem, it is the debug file of the mapped file.
 */
struct elf_file *find_mapped_file(pid_t pid, uint64_t start_time, const char *name,
				  const struct identity *identity, const char **problem);

#endif
