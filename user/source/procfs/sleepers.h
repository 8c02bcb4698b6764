/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the threads that hold or wait for a stuck mmap lock, without taking the lock. */
#ifndef VMPIN_SOURCE_PROCFS_SLEEPERS_H
#define VMPIN_SOURCE_PROCFS_SLEEPERS_H

#include "model/process.h"

/*
 * Fills threads, queued and mounts for every process that has a lock, in one pass over /proc.
 * Where the holder is unknown, guesses one of the process's own threads from the kernel stacks.
 */
void sleepers_read(struct process *processes, size_t count);

#endif
