/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a thread has reached an instruction, by a hardware breakpoint that fires once. */
#ifndef VMPIN_SOURCE_BREAKPOINT_H
#define VMPIN_SOURCE_BREAKPOINT_H

#include <sys/types.h>

#include "lib/util.h"

struct breakpoint {
	pid_t tid;
	uint64_t address;
};

/* These stand in for the module's breakpoints, and like them last from one look at a job to the next. */
struct perf_breakpoints {
	struct perf_breakpoint *items;
	size_t count, capacity;
};

/* Whether perf has lately been asked for a breakpoint in the thread. */
bool perf_breakpoints_have(const struct perf_breakpoints *set, pid_t tid);
/* See source_poll_breakpoint(). */
struct maybe perf_breakpoints_poll(struct perf_breakpoints *set, const struct breakpoint *at);
/* Drops those that nobody has asked about for VMPIN_WATCH_LEASE_S. */
void perf_breakpoints_expire(struct perf_breakpoints *set, uint64_t now);
void perf_breakpoints_close(struct perf_breakpoints *set);

#endif
