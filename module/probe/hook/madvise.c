// SPDX-License-Identifier: GPL-2.0
/* Who marks a range MADV_DONTFORK, and the calls that take the mark away again. */
#include <linux/mman.h>

#include "ledger/ledger.h"
#include "ledger/mark.h"
#include "probe/features.h"
#include "probe/owner/registration.h"

/* False for a range that the kernel refuses without looking. */
static bool page_range(const struct vmpin_syscall *call, struct vmpin_range *range)
{
	range->start = untagged_addr(call->arg[0]);
	range->end = range->start + PAGE_ALIGN(call->arg[1]);
	range->value = NULL;
	return PAGE_ALIGNED(range->start) && range->start < range->end &&
	       range->end <= TASK_SIZE_MAX;
}

static bool is_fork_advice(struct pt_regs *regs)
{
	int advice = vmpin_arch_syscall_arg(2);

	return advice == MADV_DONTFORK || advice == MADV_DOFORK;
}

static int on_madvise_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	int err = vmpin_arch_result(regs);
	struct vmpin_space *space;
	struct vmpin_syscall call;
	struct vmpin_range range;
	unsigned long flags;
	bool applied;

	vmpin_arch_syscall(&call);
	/* ENOMEM says that part of the range is unmapped. The advice took effect on the rest. */
	applied = page_range(&call, &range) && (!err || err == -ENOMEM);

	if ((int)call.arg[2] == MADV_DONTFORK) {
		const struct vmpin_pin_request request = { call.arg[0], call.arg[1] };

		if (applied)
			vmpin_mark_set(range.start, range.end);
		if (err)
			vmpin_registration_failed(&request, VMPIN_CALL_MADVISE, err, 0);
		return 0;
	}
	space = applied ? vmpin_space_find(current->mm) : NULL;
	if (space) {
		spin_lock_irqsave(&space->lock, flags);
		vmpin_mark_erase(space, range.start, range.end);
		spin_unlock_irqrestore(&space->lock, flags);
	}
	return 0;
}

static noinline void forget_range(struct vmpin_space *space)
{
	struct vmpin_syscall call;
	struct vmpin_range range;

	vmpin_arch_syscall(&call);
	if (page_range(&call, &range))
		vmpin_ledger_unmap(space, range.start, range.end);
}

static int on_munmap(struct kprobe *probe, struct pt_regs *regs)
{
	struct vmpin_space *space = vmpin_space_find(current->mm);

	/* What another thread adds meanwhile races with the unmapping itself. */
	if (space && data_race(space->marks.count || space->holes || space->image))
		forget_range(space);
	return 0;
}

#define MADVISE_HANDLERS .wanted = is_fork_advice, .after = on_madvise_return

static struct vmpin_probe mark_probes[] = {
	{ .symbol = VMPIN_SYSCALL(munmap), .before = on_munmap },
	{ .symbol = VMPIN_SYSCALL(madvise), MADVISE_HANDLERS },
#ifdef VMPIN_COMPAT_SYSCALL
	{ .symbol = VMPIN_COMPAT_SYSCALL(munmap), .before = on_munmap, .optional = true },
	{ .symbol = VMPIN_COMPAT_SYSCALL(madvise), MADVISE_HANDLERS, .optional = true },
#endif
};

struct vmpin_feature vmpin_feature_marks = {
	.name = "marks",
	.needs = &vmpin_feature_lifetime,
	VMPIN_PROBES(mark_probes),
};
