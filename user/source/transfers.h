/* SPDX-License-Identifier: GPL-2.0 */
/* Reads from a rank's memory what it sends and receives. The reader must be able to attach. */
#ifndef VMPIN_SOURCE_TRANSFERS_H
#define VMPIN_SOURCE_TRANSFERS_H

#include "source/source.h"

struct transfers {
	const struct process *process;	/* NULL if it is not to be read */
	uint64_t lists[2];		/* the addresses of Open MPI's lists of requests, or 0 */

	/* The results. */
	struct message_wait message;	/* the one that the rank's call waits for */
	uint64_t digest;		/* it changes when data moves */
};

/* The process's threads must have been unwound. Call symbols_resolve() before reading. */
void transfers_prepare(struct source *source, const struct process *process, struct transfers *rank);
void transfers_read(struct transfers *ranks, size_t count);

#endif
