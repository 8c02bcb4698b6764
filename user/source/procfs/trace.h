/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and their stacks without the module, as far as ptrace's rules allow. */
#ifndef VMPIN_SOURCE_PROCFS_TRACE_H
#define VMPIN_SOURCE_PROCFS_TRACE_H

#include "lib/child.h"
#include "model/process.h"

/* A thread whose stack is read while it is not stopped may lack its outer frames. */
enum trace_depth {
	TRACE_SLEEPERS,			/* stops no thread, so a running one has no site */
	TRACE_GENTLY,			/* stops only running threads */
	TRACE_ALL,
};

/*
 * Needs process->image, and symbols_resolve() must follow. Returns 0, or the reason why some thread
 * has no stack, such as -EPERM or -ETIMEDOUT.
 */
int trace_read_threads(struct process *process, enum trace_depth depth);
/* The same for one of many processes, since a fork for each would be slow. @tracer is zeroes at first. */
int trace_read_next(struct child *tracer, struct process *process, enum trace_depth depth);
void trace_end(const struct child *tracer);

#endif
