// SPDX-License-Identifier: GPL-2.0
#include "source/breakpoint.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <uapi/vmpin.h>
#include <unistd.h>

#ifdef __x86_64__
#define INSTRUCTION_LENGTH sizeof(long)
#else
#define INSTRUCTION_LENGTH HW_BREAKPOINT_LEN_4
#endif

#define LEASE_NS (VMPIN_WATCH_LEASE_S * NSEC_PER_SEC)

struct perf_breakpoint {
	struct breakpoint at;
	int fd;				/* negative if perf has refused */
	uint64_t armed, expires;
};

/* An ordinary user may do this where kernel.perf_event_paranoid is 2 or less. */
static struct perf_breakpoint arm(const struct breakpoint *at)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT, .size = sizeof(attr), .bp_type = HW_BREAKPOINT_X,
		.bp_addr = at->address, .bp_len = INSTRUCTION_LENGTH, .sample_period = 1,
		.disabled = 1, .exclude_kernel = 1, .exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, at->tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_REFRESH, 1)) {
		close(fd);
		fd = -1;
	}
	return (struct perf_breakpoint){ *at, fd, monotonic_ns(), monotonic_ns() + LEASE_NS };
}

static void disarm(const struct perf_breakpoint *breakpoint)
{
	if (breakpoint->fd >= 0)
		close(breakpoint->fd);
}

void perf_breakpoints_expire(struct perf_breakpoints *set, uint64_t now)
{
	size_t kept = 0;

	array_for_each(breakpoint, set) {
		if (breakpoint->expires > now)
			set->items[kept++] = *breakpoint;
		else
			disarm(breakpoint);
	}
	set->count = kept;
}

static struct perf_breakpoint *find(const struct perf_breakpoints *set, pid_t tid)
{
	array_for_each(breakpoint, set)
		if (breakpoint->at.tid == tid)
			return breakpoint;
	return NULL;
}

static bool is_unbroken(const struct perf_breakpoint *breakpoint, uint64_t address)
{
	uint64_t hits;

	return breakpoint->at.address == address && read(breakpoint->fd, &hits, sizeof(hits)) == sizeof(hits) && !hits;
}

bool perf_breakpoints_have(const struct perf_breakpoints *set, pid_t tid)
{
	return find(set, tid);
}

struct maybe perf_breakpoints_poll(struct perf_breakpoints *set, const struct breakpoint *at)
{
	struct perf_breakpoint *own = find(set, at->tid);

	if (own && own->fd < 0)
		return (struct maybe){};
	if (own && is_unbroken(own, at->address)) {
		own->expires = monotonic_ns() + LEASE_NS;
		return known(monotonic_ns() - own->armed);
	}
	if (own)
		disarm(own);
	else
		own = array_add(set);
	*own = arm(at);
	return (struct maybe){ .known = own->fd >= 0 };
}

void perf_breakpoints_close(struct perf_breakpoints *set)
{
	perf_breakpoints_expire(set, UINT64_MAX);
	free(set->items);
	*set = (struct perf_breakpoints){};
}
