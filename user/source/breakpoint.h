/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a thread has reached an instruction, by a hardware breakpoint that fires once. */
#ifndef VMPIN_SOURCE_BREAKPOINT_H
#define VMPIN_SOURCE_BREAKPOINT_H

#include "source/source.h"

/* Set @tid and @address, and zero the rest. */
struct breakpoint {
	pid_t tid;
	uint64_t address;
	int fd;				/* the perf event, where there is no module; 0 if none */
	uint64_t armed;
};

/*
 * Returns for how many nanoseconds the thread is known not to have reached the address. The first
 * call arms the breakpoint. The result is unknown if no breakpoint can be had.
 */
struct maybe breakpoint_poll(struct source *source, struct breakpoint *breakpoint);
void breakpoint_close(struct breakpoint *breakpoint);

#endif
