/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads those files of /proc/TID that can block for ever: on the mmap lock, or behind an exec
 * that waits for it. Only a fatal signal ends such a wait, so a child process does the reading.
 */
#ifndef VMPIN_SOURCE_PROCFS_FETCH_H
#define VMPIN_SOURCE_PROCFS_FETCH_H

#include "source/procfs/fetcher.h"

/* An exec that is not stuck is over long before. */
#define EXEC_PATIENCE_MS	200

/* Fetchers sleep side by side, so all the tids that block cost one patience together. */
void fetch_run(const struct fetch *fetch);

#endif
