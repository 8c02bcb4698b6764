// SPDX-License-Identifier: GPL-2.0
/* A system call on a hole gives EFAULT and no signal, so probe the kernel's own faults. */
#include <linux/uaccess.h>

#include "compat/arch.h"
#include "event/event.h"
#include "probe/features.h"

static int on_kernel_fault(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_range hole;
	unsigned long address;

	/* An access with faults disabled is only an attempt, and the real access follows. */
	if (!in_task() || pagefault_disabled() || !current->mm ||
	    (current->flags & (PF_KTHREAD | PF_EXITING)) || vmpin_arch_syscall_nr() < 0)
		return 0;
	address = vmpin_arch_efault_address(regs);
	/* Other traps come here with no address, some of them under the scheduler's locks. */
	if (address && address < TASK_SIZE_MAX &&
	    vmpin_hole_find_unmapped(current->mm, address, &hole))
		vmpin_event_hole_fault(&hole, address, 0);
	return 0;
}

static struct vmpin_probe efault_probes[] = {
	{ .symbol = VMPIN_EFAULT_SYMBOL, .before = on_kernel_fault, .nests = true },
};

struct vmpin_feature vmpin_feature_efault = {
	.name = "efault",
	.needs = &vmpin_feature_holes,
	VMPIN_PROBES(efault_probes),
};
