// SPDX-License-Identifier: GPL-2.0
#include "source/breakpoint.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define INSTRUCTION_LENGTH sizeof(long)
#else
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

/* An ordinary user may do this where kernel.perf_event_paranoid is 2 or less. */
static void open_event(struct breakpoint *breakpoint)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr), .bp_type = HW_BREAKPOINT_X,
		.bp_addr = breakpoint->address, .bp_len = INSTRUCTION_LENGTH, .sample_period = 1,
		.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1,
	};

	breakpoint->fd = (int)syscall(SYS_perf_event_open, &attr, breakpoint->tid, -1, -1,
				      PERF_FLAG_FD_CLOEXEC);
	if (breakpoint->fd > 0 && ioctl(breakpoint->fd, PERF_EVENT_IOC_REFRESH, 1))
		breakpoint_close(breakpoint);
	breakpoint->armed = monotonic_ns();
}

struct maybe breakpoint_poll(struct source *source, struct breakpoint *breakpoint)
{
	struct maybe unreached = {};
	uint64_t hits;

	/* The module asks for the right to attach, and perf only for the right to read. */
	if (source->node.module && !breakpoint->armed)
		unreached = module_watch_return(&source->link, source->status.sees_all, breakpoint->tid,
						breakpoint->address);
	if (unreached.known)
		return unreached;
	if (!breakpoint->armed)
		open_event(breakpoint);
	if (breakpoint->fd <= 0 || read(breakpoint->fd, &hits, sizeof(hits)) != sizeof(hits))
		return (struct maybe){};
	return known(hits ? 0 : monotonic_ns() - breakpoint->armed);
}

void breakpoint_close(struct breakpoint *breakpoint)
{
	if (breakpoint->fd > 0)
		close(breakpoint->fd);
	breakpoint->fd = 0;
}
