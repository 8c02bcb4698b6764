/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the ranks of MPI jobs for a moment, to see whether they move. */
#ifndef VMPIN_SOURCE_PROGRESS_H
#define VMPIN_SOURCE_PROGRESS_H

#include "source/source.h"

/* Sets threads.still for each rank that waited in one place throughout. Needs unwound threads. */
void progress_watch(struct source *source, struct processes *processes);

#endif
