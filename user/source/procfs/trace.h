/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and their stacks without the module, as far as ptrace's rules allow. */
#ifndef VMPIN_SOURCE_PROCFS_TRACE_H
#define VMPIN_SOURCE_PROCFS_TRACE_H

#include "model/process.h"

/*
 * Needs process->image, and symbols_resolve() must follow. Returns 0, or the reason why some thread
 * has no stack, such as -EPERM or -ETIMEDOUT.
 */
int trace_read_threads(struct process *process);

#endif
