/* SPDX-License-Identifier: GPL-2.0 */
/* Who sleeps around a stuck mmap lock, from the procfs files that do not take it. */
#ifndef VMPIN_SOURCE_PROCFS_SLEEPERS_H
#define VMPIN_SOURCE_PROCFS_SLEEPERS_H

#include "model/process.h"

/*
 * Fills threads, queued and mounts for every process that has a lock, in one pass over /proc.
 * Where the holder is unknown, guesses one of the process's own threads from the kernel stacks.
 */
void sleepers_read(struct process *processes, size_t count);

#endif
