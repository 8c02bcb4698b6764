/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether data moves through the memory that a rank shares with other processes. */
#ifndef VMPIN_SOURCE_PROCFS_SHARED_MEMORY_H
#define VMPIN_SOURCE_PROCFS_SHARED_MEMORY_H

#include "model/mapping.h"
#include "source/memory.h"

/*
 * Returns a digest of up to @most bytes of the process's shared, writable pages. Only resident pages
 * are read, so none is faulted in. This can block, so call it in a child.
 */
uint32_t shared_memory_digest(const struct memory *memory, const struct mappings *maps, size_t most);

#endif
