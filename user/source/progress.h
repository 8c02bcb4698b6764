/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the ranks of jobs for a while, to see whether they move. */
#ifndef VMPIN_SOURCE_PROGRESS_H
#define VMPIN_SOURCE_PROGRESS_H

#include "source/source.h"

struct watch_plan {
	uint64_t duration;		/* it ends early once every rank has moved */
	int stop_fd;			/* or once this is readable; -1 for none */
	uint64_t since;			/* when an earlier watch found the ranks still; or 0 */
};

/* Sets threads.watch for each rank among @processes, whose threads must have been unwound. */
void progress_watch(struct source *source, struct processes *processes, struct watch_plan plan);

#endif
