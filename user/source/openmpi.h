/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the unfinished sends and receives of an Open MPI rank from its memory. */
#ifndef VMPIN_SOURCE_OPENMPI_H
#define VMPIN_SOURCE_OPENMPI_H

#include "model/process.h"
#include "source/memory.h"

/*
 * Sets *@message to the one that the rank's call waits for, as far as that is known. Returns a digest
 * that changes when any request does. This can block, so call it in a child.
 */
uint64_t openmpi_read_requests(const struct process *process, const struct memory *memory,
			       const struct mappings *maps, const uint64_t lists[2], struct message_wait *message);

#endif
