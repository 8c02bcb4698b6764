/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_PROBE_SPARE_H
#define _VMPIN_PROBE_SPARE_H

#include <linux/kprobes.h>

/* A return probe may keep at most this many bytes in an instance. */
#define VMPIN_MAX_CALL_DATA 64

/* Callers sleep inside the probed functions, so the kernel's default of two a CPU runs out. */
static inline int vmpin_active_calls(void)
{
	return max_t(int, 512, 2 * num_present_cpus());
}

struct vmpin_return_handlers {
	kretprobe_handler_t enter, after;
	const bool *attached;
};

/*
 * Follow the call whose entry has @regs, for a return probe that has no instance left. Return false
 * if the current user has no spare left either.
 */
bool vmpin_spare_follow(const struct vmpin_return_handlers *handlers, struct pt_regs *regs);

int vmpin_spare_init(void);
/* Call after all probes have been detached. */
void vmpin_spare_uninit(void);

#endif
